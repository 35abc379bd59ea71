"""A shop's search: OpenSearch finds 200 products, and rankloop picks the page."""

import argparse
import json
import os
from itertools import product
from random import Random
from typing import Any
from urllib.request import Request, urlopen

from rankloop.client import Client, Page

OPENSEARCH = os.environ.get("OPENSEARCH_URL", "http://127.0.0.1:9200")
RANKLOOP = os.environ.get("RANKLOOP_URL", "http://127.0.0.1:8080")


def search(ranker: Client, query: str, guest: str) -> tuple[Page, dict[str, Any]]:
    """The page to show, and the products by their id."""
    body = {"size": 200, "query": {"match": {"title": query}}}
    hits = opensearch("/products/_search", body)["hits"]["hits"]
    candidates = [
        {"listing": hit["_id"], "score": hit["_score"], "values": hit["_source"]} for hit in hits
    ]
    page = ranker.rank(candidates, page_size=10, guest=guest, context={"query": query})
    return page, {hit["_id"]: hit["_source"] for hit in hits}


def index() -> None:
    """Fills the index with 300 made-up products."""
    random, lines = Random(0), []
    brands = "Alder", "Birch", "Cedar", "Elm", "Fir"
    rooms = "desk", "floor", "garden", "kitchen", "wall"
    things = "lamp", "chair", "shelf", "clock"
    for number, (brand, room, thing, size) in enumerate(product(brands, rooms, things, "SML")):
        values = {"title": f"{brand} {room} {thing} {size}", "brand": brand}
        numbers = {"price": random.randint(5, 200), "rating": round(random.uniform(3, 5), 1)}
        lines += [{"index": {"_id": f"p{number}"}}, values | numbers]
    if opensearch("/products/_bulk?refresh=true", *lines)["errors"]:
        raise SystemExit("OpenSearch refused some products. See its log.")


def opensearch(path: str, *lines: object) -> Any:
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    request = Request(OPENSEARCH + path, body, {"Content-Type": "application/json"})
    with urlopen(request, timeout=60) as reply:
        return json.load(reply)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["index", "search", "click", "order"])
    parser.add_argument("words", nargs="*", help="A query, or a search's id and a product's.")
    parser.add_argument("--guest", default="g1")
    given = parser.parse_args()
    # A new host's first answers are slow. A service would keep the default of 0.2 s.
    with Client(RANKLOOP, token=os.environ.get("RANKLOOP_TOKEN"), deadline=5) as ranker:
        match given.command, given.words:
            case "index", []:
                index()
            case "search", words:
                page, products = search(ranker, " ".join(words), given.guest)
                print(f"search {page.search} ranked by {page.model}")
                for listing in page.listings:
                    print(listing, products[listing]["title"], products[listing]["price"])
            case "click", [searched, listing]:
                ranker.click(searched, listing, guest=given.guest)
            case "order", [searched, listing]:
                ranker.booking(f"{searched}-{listing}", listing, guest=given.guest, search=searched)
            case _:
                parser.error("click and order take a search's id and a product's; index takes none")


if __name__ == "__main__":
    main()
