"""A shop's products."""

from dataclasses import dataclass

import numpy as np

from rankloop_sandbox.cities import Flags, Floats, Ints

DEPARTMENTS = ("audio", "bags", "bikes", "camping", "garden", "kitchen", "lamps", "shoes", "tools",
               "toys", "watches", "writing")  # fmt: skip
BRANDS = ("own", "known", "premium")
PRODUCTS_A_DEPARTMENT = 600


@dataclass(frozen=True)
class Catalog:
    """One entry a product, department by department. The last three fields are never sent."""

    price: Floats
    rating: Floats
    """NaN without a review."""
    reviews: Ints
    delivery_days: Ints
    photos: Ints
    brand: Ints
    usual_price: Floats
    """Of the product's department."""
    quality: Floats
    spare_part: Flags


def make_catalog(spare_parts: float, random: np.random.Generator) -> Catalog:
    """Spare parts cost a fifth as much as the rest, are well rated, and come the next day."""
    count = len(DEPARTMENTS) * PRODUCTS_A_DEPARTMENT
    usual_price = np.repeat(random.lognormal(3.8, 0.5, len(DEPARTMENTS)), PRODUCTS_A_DEPARTMENT)
    quality, spare_part = random.normal(size=count), random.random(count) < spare_parts
    brand = random.choice(len(BRANDS), count, p=(0.4, 0.4, 0.2))
    dearness = 0.1 * quality + 0.2 * (brand - 0.8) + random.normal(0, 0.4, count)
    reviews = random.lognormal(2.8 + 0.4 * quality, 1.2).astype(int) * (random.random(count) > 0.08)
    doubt = np.sqrt(0.03 + 0.5 / np.maximum(reviews, 1))
    rating = random.normal(4.1 + 0.3 * quality + 0.3 * spare_part, doubt).clip(1, 5).round(1)
    return Catalog(
        price=usual_price * np.exp(dearness) * np.where(spare_part, 0.2, 1),
        rating=np.where(reviews > 0, rating, np.nan),
        reviews=reviews,
        delivery_days=np.where(spare_part, 1, 1 + random.poisson(2.5, count)),
        photos=1 + random.poisson(4, count),
        brand=brand,
        usual_price=usual_price,
        quality=quality,
        spare_part=spare_part,
    )
