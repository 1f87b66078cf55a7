"""Jobs on a pandas frame. Polars and DuckDB start from it too, and need not convert back."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

import ctopk

from ...timing import Call

ROWS, SHOPS, K, WINDOW = 4_000_000, 10_000, 100, 101


@cache
def _sales() -> Any:
    rng = np.random.default_rng(0)
    price = np.where(rng.random(ROWS) < 0.05, np.nan, rng.lognormal(3, 1, ROWS))
    columns = {"shop": rng.integers(SHOPS, size=ROWS), "price": price, "cost": rng.random(ROWS)}
    return import_module("pandas").DataFrame(columns)


def _in_polars(query: Callable[[Any, Any], Any]) -> dict[str, Call]:
    """Return the query on each engine. Polars shares pandas' buffers, and marks NaN itself."""
    pl, frame = import_module("polars"), _sales()

    def run(engine: str) -> Any:
        lazy = pl.from_pandas(frame, nan_to_null=False).lazy()
        lazy = lazy.with_columns(pl.col("price").fill_nan(None))
        return query(pl, lazy).collect(engine=engine).to_series()

    return {f"Polars, {engine}": partial(run, engine) for engine in ("in-memory", "streaming")}


def _in_duckdb(sql: str) -> dict[str, Call]:
    database = import_module("duckdb").connect(config={"threads": ctopk.info()["threads"]})
    database.register("sales", _sales())
    return {"DuckDB": lambda: database.execute(sql).fetchnumpy()["x"]}


def _top() -> dict[str, Call]:
    frame = _sales()

    def by_partition() -> Any:
        negated = -frame["price"].to_numpy()
        rows = np.argpartition(negated, K)[:K]
        return frame.take(rows[np.argsort(negated[rows])])["cost"]

    return {
        "ctopk": lambda: ctopk.frame.topk(frame, K, "price")["cost"],
        "nlargest": lambda: frame.nlargest(K, "price")["cost"],
        "np.argpartition": by_partition,
        **_in_polars(lambda pl, f: f.top_k(K, by="price").sort(-pl.col("price")).select("cost")),
        **_in_duckdb(f"select cost x from sales order by price desc limit {K}"),
    }


def _top_of_each() -> dict[str, Call]:
    frame = _sales()

    def by_sort() -> Any:
        heads = frame.sort_values("price", ascending=False).groupby("shop", sort=False).head(3)
        return heads.sort_values("shop", kind="stable")["cost"]

    def query(pl: Any, lazy: Any) -> Any:
        heads = lazy.group_by("shop").agg(pl.all().top_k_by("price", 3)).explode("price", "cost")
        return heads.sort("shop", -pl.col("price")).select("cost")

    lists = "select max_by(cost, price, 3) best from sales group by shop"
    return {
        "ctopk": lambda: ctopk.frame.topk(frame, 3, "price", per="shop")["cost"],
        "sort_values, groupby, head": by_sort,
        **_in_polars(query),
        **_in_duckdb(f"select unnest(best) x from ({lists} order by shop)"),
    }


def _median_of_each() -> dict[str, Call]:
    frame = _sales()

    def query(pl: Any, lazy: Any) -> Any:
        return lazy.group_by("shop").agg(pl.col("price").median()).sort("shop").select("price")

    return {
        "ctopk": lambda: ctopk.group_quantile(frame["price"], frame["shop"]).values,
        "groupby, median": lambda: frame.groupby("shop")["price"].median(),
        **_in_polars(query),
        **_in_duckdb("select median(price) x from sales group by shop order by shop"),
    }


def _rolling() -> dict[str, Call]:
    price, bn = _sales()["price"], import_module("bottleneck")

    def query(pl: Any, lazy: Any) -> Any:
        return lazy.select(pl.col("price").rolling_median(WINDOW, min_samples=1))

    return {
        "ctopk": lambda: ctopk.rolling_quantile(price, WINDOW, min_count=1),
        "rolling, median": lambda: price.rolling(WINDOW, 1).median(),
        "bn.move_median": lambda: bn.move_median(price.to_numpy(), WINDOW, 1),
        **_in_polars(query),
    }


JOBS: dict[str, Callable[[], dict[str, Call]]] = {
    f"pandas: the top {K} of {ROWS:,} rows, 5% NaN": _top,
    f"pandas: the top 3 for each of {SHOPS:,} shops": _top_of_each,
    "pandas: the median for each shop": _median_of_each,
    f"pandas: a rolling median of {WINDOW}": _rolling,
}
