"""Decides what an input means. Nothing here selects, and nothing here imports `ctopk._ops`.

Reading takes two steps. `read.recognize` finds out what holds the data, and gives one of the forms
in `forms`. `keys` then turns that into an array which the kernels can rank. No other library is
imported on the way: an object cannot be of one that is not loaded.
"""
