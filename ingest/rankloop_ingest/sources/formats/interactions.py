"""What the names that Metarank and UBI leave to each site, such as "purchase", count as."""

from collections.abc import Mapping

from rankloop_core.sql import literal

USUAL = {
    **dict.fromkeys(("click", "click_through", "item_click", "product_click"), "click"),
    **dict.fromkeys(("purchase", "booking", "order", "conversion"), "booking"),
}


def kind_sql(name: str, actions: Mapping[str, str]) -> str:
    """SQL for the kind of our event that the SQL `name` stands for, or NULL if for none."""
    kinds = USUAL | {own.lower(): kind for own, kind in actions.items()}
    cases = (
        f"WHEN {literal(own)} THEN {'NULL' if kind == 'ignore' else literal(kind)}"
        for own, kind in kinds.items()
    )
    return f"(CASE lower(trim({name})) {' '.join(cases)} END)::VARCHAR"


def broken_sql(key: str, actions: Mapping[str, str]) -> str:
    """SQL for what tells that a `broken` line with its name under `key` was a click or booking."""
    name = rf"""regexp_extract(broken, '"{key}"\s*:\s*"([^"]*)"', 1)"""
    return f"""'"' || {kind_sql(name, actions)} || '":'"""
