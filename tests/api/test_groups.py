"""group_topk."""

import datetime
import enum
import pickle

import numpy as np
import pytest
import ragged
from arrays import DTYPES, LAYOUTS, PATTERNS, make, pick, seeded
from memory import peak_memory
from ragged import members

import ctopk

RULES = [(largest, nan) for largest in (True, False) for nan in ("greatest", "last", "omit")]


def check(values, labels, k, largest=True, nan="greatest", where=None, keep_ties=False, **options):
    got = ctopk.group_topk(
        values, labels, k, largest, nan=nan, where=where, keep_ties=keep_ties, **options
    )
    with np.errstate(invalid="ignore"):
        competing = ((values == values) | (nan != "omit")) & (True if where is None else where)
        names, groups = members(labels, competing)
    parts = [ragged.choose(values, rows, k, largest, nan, keep_ties) for rows in groups]
    ragged.assert_result(got, values, parts)
    assert got.labels.dtype == labels.dtype.newbyteorder("=")
    assert np.array_equal(got.labels, names)


def as_dict(result):
    parts = np.split(result.indices, result.offsets[1:])
    return list(zip(result.labels.tolist(), (part.tolist() for part in parts), strict=False))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_of_values(dtype, isa):
    rng = seeded(dtype)
    values = make(rng, 3000, dtype)
    sizes = [(1, 5), (7, 1), (7, 40), (60, 3), (60, 10**6), (200, 10)]
    for (largest, nan), (groups, k) in zip(RULES, sizes, strict=True):
        check(values, rng.integers(groups, size=3000), k, largest, nan, keep_ties=k % 2 == 1)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_layouts_masks_and_ties(pattern, isa):
    rng = seeded(pattern, isa)
    values = LAYOUTS[pick(rng, list(LAYOUTS))](make(rng, 5000, pick(rng, DTYPES), pattern))
    for groups in (3, 150):
        labels = rng.integers(groups, size=5000)
        labels = LAYOUTS[pick(rng, list(LAYOUTS))](pick(rng, [labels, np.sort(labels)]))
        where = pick(rng, [None, rng.random(5000) < pick(rng, [0.01, 0.9])])
        check(values, labels, pick(rng, [1, 2, 30]), *pick(rng, RULES), where, rng.random() < 0.5)


@pytest.mark.parametrize("dtype", [*DTYPES, ">i4", ">f8", np.longdouble], ids=str)
def test_every_dtype_of_labels(dtype):
    rng, dtype = seeded(dtype), np.dtype(dtype)
    source = dtype.newbyteorder("=") if dtype in DTYPES or not dtype.isnative else np.dtype("f2")
    with np.errstate(invalid="ignore"):
        distinct = make(rng, 100, source).astype(dtype)
    labels = distinct[rng.integers(100, size=2000)]
    if dtype.name == "bfloat16":  # NumPy cannot sort these
        result = ctopk.group_topk(np.arange(2000), labels, 2)
        assert as_dict(result) == as_dict(ctopk.group_topk(np.arange(2000), labels.astype("f4"), 2))
        assert result.labels.dtype == dtype
    else:
        check(rng.random(2000), labels, 3)
    ragged.assert_quantiles_have_the_same_groups(labels)


@pytest.mark.parametrize("outlier", [90, 30_000, 10**15, -1, -(2**63)])
def test_a_label_that_the_sample_misses(outlier):
    rng = seeded(outlier)
    labels = rng.integers(5, size=50_000)
    labels[-2] = outlier
    check(rng.random(50_000), labels, 2)
    ragged.assert_quantiles_have_the_same_groups(labels)


@pytest.mark.parametrize("shift", [0, 20, 40])
def test_labels_that_share_bits_stay_apart(shift):
    distinct = ~(seeded(shift).permutation(200_000).astype(np.uint64) << np.uint64(shift))
    best = ctopk.group_topk(np.zeros(400_000), np.tile(distinct, 2), 2)
    order = np.argsort(distinct)
    assert np.array_equal(best.labels, distinct[order])
    assert np.array_equal(best.indices.reshape(-1, 2), order[:, None] + [0, 200_000])


def test_more_labels_than_are_made_at_once():
    labels = seeded().permutation(300_000).astype(str)
    assert np.array_equal(ctopk.group_topk(np.zeros(300_000), labels, 1).labels, np.sort(labels))


def test_both_zeros_are_one_label():
    result = ctopk.group_topk([1, 3, 2, 9], [0.0, -0.0, 0.0, np.nan], 2)
    assert as_dict(result) == [(0.0, [1, 2])]
    assert not np.signbit(result.labels[0])


@pytest.mark.parametrize(
    ("labels", "low", "high"),
    [
        ([2**70, -5, None, 2**70], -5, 2**70),
        ([2**63, -1, None, 2**63], -1, 2**63),
        ([2**53 + 1, 0.5, float("nan"), 2**53 + 1], 0.5, 2**53 + 1),
        ([True, False, None, True], False, True),
        (["a\0", "a", None, "a\0"], "a", "a\0"),
        ([b"z", b"", float("nan"), b"z"], b"", b"z"),
        (np.ma.array(["é", "z", "a", "é"], mask=[0, 0, 1, 0]), "z", "é"),
        (np.ma.array([7, 3, -9, 7], mask=[0, 0, 1, 0]), 3, 7),
        (
            [datetime.date.max, datetime.date.min, None, datetime.date.max],
            datetime.date.min,
            datetime.date.max,
        ),
    ],
    ids=repr,
)
def test_python_objects_and_masked_labels(labels, low, high):
    assert as_dict(ctopk.group_topk([1, 2, 3, 4], labels, 5)) == [(low, [1]), (high, [3, 0])]
    ragged.assert_quantiles_have_the_same_groups(labels)


@pytest.mark.parametrize("dtype", ["U", "S", "O", "T"])
def test_numpy_text(dtype):
    if dtype == "T" and not hasattr(np.dtypes, "StringDType"):
        pytest.skip("not applicable: NumPy 1 has no StringDType")
    rng = seeded(dtype)
    labels = rng.integers(300, size=2000).astype(str).astype(dtype)
    got = ctopk.group_topk(values := rng.random(2000), labels, 2)
    names, groups = members(labels, True)
    ragged.assert_result(got, values, [ragged.choose(values, rows, 2) for rows in groups])
    assert got.labels.dtype == labels.dtype
    assert got.labels.tolist() == names.tolist()
    ragged.assert_quantiles_have_the_same_groups(labels)


TEXT = ["pear", "é", None, "fig", "pear", "", "fig"]
DECLARED = ["pear", "unused", "é", "", "fig"]
BY_TEXT = [("", [5]), ("fig", [6, 3]), ("pear", [4, 0]), ("é", [1])]
BY_DECLARATION = [("pear", [4, 0]), ("é", [1]), ("", [5]), ("fig", [6, 3])]


def columns_of(library, module):
    """Pairs of a column of TEXT and the groups that it gives."""
    if library == "pandas":
        pytest.importorskip("pyarrow")
        dtypes = [object, "string[python]", "string[pyarrow]", "large_string[pyarrow]", "category"]
        text = [module.Series(TEXT, range(7, 0, -1), dtype) for dtype in dtypes]
        text += [module.Series(TEXT), module.Index(TEXT), module.array(TEXT)]
        declared = [module.Categorical(TEXT, DECLARED, ordered) for ordered in (True, False)]
    elif library == "polars":
        text = [module.Series(TEXT, dtype=dtype) for dtype in (module.String, module.Categorical)]
        declared = [module.Series(TEXT, dtype=module.Enum(DECLARED))]
    else:
        text = [module.array(TEXT, dtype) for dtype in ("string", "large_string", "string_view")]
        text += [module.chunked_array([TEXT[:3], [], TEXT[3:]]), module.array(["x", *TEXT])[1:]]
        text += [module.array(TEXT).dictionary_encode()]
        codes = module.array([None if item is None else DECLARED.index(item) for item in TEXT])
        declared = [module.DictionaryArray.from_arrays(codes, DECLARED, ordered=True)]
    return [(column, BY_TEXT) for column in text] + [(c, BY_DECLARATION) for c in declared]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_text_and_categories(library):
    for labels, expected in columns_of(library, pytest.importorskip(library)):
        assert as_dict(ctopk.group_topk(np.arange(7), labels, 2)) == expected, labels
        assert as_dict(ctopk.group_topk(np.arange(1), labels[2:3], 2)) == [], labels
        assert as_dict(ctopk.group_topk(np.arange(0), labels[:0], 2)) == [], labels
        for some in labels, labels[2:3], labels[:0]:
            ragged.assert_quantiles_have_the_same_groups(some)


def test_the_codes_of_categories_serve_as_labels():
    """The text of each row is not read, which would take 8 bytes or more for a pointer to it."""
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    n, coded = 70_000, pa.array(TEXT * 10_000).dictionary_encode()
    values = np.arange(n)
    for labels in (coded, pl.Series(TEXT * 10_000, dtype=pl.Categorical)):
        assert (n - ctopk.group_topk(values, labels, 1).indices).tolist() == [2, 1, 3, 6]
        assert peak_memory(ctopk.group_topk, values, labels, 1, threads=1) < 6 * n
    repeats = pa.DictionaryArray.from_arrays([0, 1, 2], ["b", "a", "b"])
    assert as_dict(ctopk.group_topk([1, 2, 3], repeats, 1)) == [("a", [1]), ("b", [2])]


def test_nullable_and_zoned_labels():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    ids = [2**62 + 1, None, 2**62, 2**62 + 1]
    for labels in (pd.array(ids, "Int64"), pl.Series(ids)):
        result = ctopk.group_topk([1, 2, 3, 4], labels, 2)
        assert as_dict(result) == [(2**62, [2]), (2**62 + 1, [3, 0])]
        ragged.assert_quantiles_have_the_same_groups(labels)
    # The same time on the clock, before and after it is put back.
    instants = np.array(["2024-10-27T01:30", "NaT", "2024-10-27T00:30"], "M8[ns]")
    zoned = pd.Series(instants).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    result = ctopk.group_topk([1, 2, 3], zoned, 1)
    assert result.indices.tolist() == [2, 0]
    assert np.array_equal(result.labels, instants[[2, 0]])
    ragged.assert_quantiles_have_the_same_groups(zoned)


@pytest.mark.parametrize("dtype", ["i8", "f4"])
@pytest.mark.parametrize("keep_ties", [False, True])
def test_null_values(dtype, keep_ties):
    pa = pytest.importorskip("pyarrow")
    rng = seeded(dtype, keep_ties)
    values, labels = make(rng, 400, np.dtype(dtype)), rng.integers(-20, 20, 400)
    nulls, where = rng.random(400) < 0.5, rng.random(400) < 0.9
    column = pa.array(values, mask=nulls)
    for largest, nan in RULES:
        got = ctopk.group_topk(
            column, labels, 5, largest, nan=nan, where=where, keep_ties=keep_ties
        )
        names, groups = members(labels, where & ((values == values) & ~nulls | (nan != "omit")))
        parts = [ragged.choose(values, rows, 5, largest, nan, keep_ties, nulls) for rows in groups]
        indices, offsets = ragged.join(parts)
        assert [got.indices.tolist(), got.offsets.tolist()] == [indices.tolist(), offsets.tolist()]
        assert np.array_equal(got.labels, names)
        missing = np.ma.getmaskarray(got.values) | np.isnan(np.ma.getdata(got.values))
        assert np.array_equal(missing, (nulls | np.isnan(values))[indices])
        assert np.array_equal(got.values[~missing], values[indices][~missing])


def test_categorical_and_masked_values():
    pd = pytest.importorskip("pandas")
    sizes = pd.Categorical(["S", "L", "M", "S"], ["S", "M", "L"], ordered=True)
    assert ctopk.group_topk(sizes, [9, 9, -1, -1], 1).values.tolist() == ["M", "L"]
    masked = np.ma.array([1, 5, 2, 7], mask=[0, 1, 0, 1])
    assert as_dict(ctopk.group_topk(masked, [0, 0, 0, 1], 3)) == [(0, [2, 0])]


def test_ties_are_those_of_pandas():
    pd = pytest.importorskip("pandas")
    values, labels = seeded().integers(8, size=(2, 500))
    theirs = pd.Series(values).groupby(labels).nlargest(3, keep="all")
    ours = ctopk.group_topk(values, labels, 3, keep_ties=True)
    assert ours.values.tolist() == theirs.tolist()
    assert sorted(ours.indices) == sorted(theirs.index.get_level_values(1))


@pytest.mark.parametrize("groups", [10, 100_000])
@pytest.mark.parametrize("keep_ties", [False, True])
def test_threads_give_the_same_bits(groups, keep_ties):
    rng = seeded(groups)
    values = rng.integers(5000, size=1_000_000).astype("f4")
    labels = np.where(rng.random(len(values)) < 0.5, 3, rng.integers(groups, size=len(values)))
    for k in (4, 10**6):
        one, many = (
            ctopk.group_topk(values, labels, k, keep_ties=keep_ties, threads=t) for t in (1, 7)
        )
        assert all(a.tobytes() == b.tobytes() for a, b in zip(one, many, strict=True))


@pytest.mark.parametrize("top", [50, 10**9, 2**63 - 1])
def test_a_huge_k_or_label_allocates_nothing_huge(top):
    values, labels = np.zeros(20_000), seeded(top).integers(top, size=20_000)
    assert peak_memory(ctopk.group_topk, values, labels, 10**18) < 32 * values.nbytes


@pytest.mark.parametrize("share", [0, 0.3])
def test_room_is_made_only_for_the_ties_that_there_are(share):
    rng, n = seeded(share), 1_000_000
    values, labels = np.maximum(rng.random(n), rng.random(n) < share), np.arange(n) * 10 // n
    kept = 30 if share == 0 else np.count_nonzero(values == 1)
    for select, parts in [
        (ctopk.group_topk, labels),
        (ctopk.segment_topk, np.arange(11) * n // 10),
    ]:
        assert len(select(values, parts, 3, keep_ties=True).indices) == kept
        assert peak_memory(select, values, parts, 3, keep_ties=True, threads=1) < 16 * kept + n


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "M8[D]"])
def test_labels_in_a_short_range_anywhere(dtype):
    rng, limits = seeded(dtype), np.iinfo("i8" if dtype == "M8[D]" else dtype)
    for least in (limits.min + 1, limits.max // 2, limits.max - 60):
        labels = np.array([least + 3 * step for step in range(21)], limits.dtype)
        labels = labels[np.append(rng.integers(1, 20, 9999), [0, 20, 5])]  # the sample misses two
        check(rng.random(len(labels)), labels.view(dtype), 2)
        ragged.assert_quantiles_have_the_same_groups(labels.view(dtype))


def test_few_ids_in_a_long_range_make_few_groups():
    rng, n = seeded(), 200_000
    values, few = rng.random(n), rng.integers(500, size=n)
    for labels in (few + n // 2, few + 10**12, few * 399, np.sort(few) * 399):
        check(values, labels, 2)
        assert peak_memory(ctopk.group_topk, values, labels, 2, threads=1) < 2 * n


def test_rows_but_no_group(run_python):
    script = """
        import numpy as np, ctopk
        values = np.zeros(200)
        for labels, where in (values + np.nan, None), (np.arange(200) << 40, False):
            for k in 1, 30, 200:
                best = ctopk.group_topk(values, labels, k, where=where)
                assert [part.tolist() for part in best] == [[], [], [0], []]
            assert ctopk.group_quantile(values, labels, where=where).values.size == 0
    """
    run_python(script, PYTHONMALLOC="debug")  # which finds a write past the end of any scratch


def test_tensors_of_bfloat16_as_labels():
    torch = pytest.importorskip("torch")
    labels = torch.tensor([1.0, -2, 1, float("nan"), -0.0]).bfloat16()
    assert as_dict(ctopk.group_topk(range(5), labels, 1)) == [(-2, [1]), (0, [4]), (1, [2])]
    ragged.assert_quantiles_have_the_same_groups(labels)


def test_k_of_zero_still_lists_the_groups():
    result = ctopk.group_topk([1.0, np.nan, 2.0], [5, 6, -7], 0, nan="omit", keep_ties=True)
    assert as_dict(result) == [(-7, []), (5, [])]
    assert result.offsets.tolist() == [0, 0, 0]
    assert result.values.shape == (0,)


@pytest.mark.parametrize("labels", [[], np.empty(0, "i1"), np.empty(0, "U3")], ids=repr)
def test_no_rows(labels):
    result = ctopk.group_topk([], labels, 3)
    assert [part.tolist() for part in result] == [[], [], [0], []]


def test_the_result_is_a_named_tuple_that_pickles():
    result = pickle.loads(pickle.dumps(ctopk.group_topk([3], [8], 1)))
    assert type(result) is ctopk.GroupTopK
    assert result._fields == ("values", "indices", "offsets", "labels")


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"labels": [0, 1]}, ValueError, "must have 3 entries, as values has, not 2"),
        ({"labels": [[0], [1], [2]]}, ValueError, r"labels must be 1-D, not of shape \(3, 1\)"),
        ({"labels": "abc"}, ValueError, r"labels must be 1-D, not of shape \(\)"),
        ({"labels": [1j, 2j, 3j]}, TypeError, "text or categories, not complex128"),
        ({"labels": ["1", 1, 1]}, TypeError, "put in order.*'int' and 'str'"),
        ({"labels": list(enum.Enum("Shade", "a b c"))}, TypeError, "labels .* in order.*Shade"),
        ({"labels": [{}, {}, {}]}, TypeError, "single values.*dict"),
        ({"values": np.eye(3)}, ValueError, r"values must be 1-D, not of shape \(3, 3\)"),
        ({"values": [1j, 2j, 3j]}, TypeError, "not supported"),
        ({"k": -1}, ValueError, "at least 0, not -1"),
        ({"nan": "drop"}, ValueError, "'omit'.* not 'drop'"),
        ({"where": [True, False]}, ValueError, r"has shape \(2,\)"),
        ({"where": [1, 0, 1]}, TypeError, "dtype bool"),
        ({"keep_ties": "all"}, TypeError, "keep_ties must be a bool"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        ctopk.group_topk(**{"values": [4, 2, 8], "labels": [0, 1, 0], "k": 1, **mistake})


def test_labels_without_a_total_order_do_not_depend_on_their_hashes():
    labels = [frozenset([name]) for name in "qwertyuiopasdfghjkl"]
    assert ctopk.group_topk(range(len(labels)), labels, 1).labels.tolist() == labels
