"""The recipes, by name."""

from ray_ser.errors import UsageError
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.models.papers.paper_recipes import CNN_NAMES, CNN_RECIPES, RECONSTRUCTION
from ray_ser.models.recipe import Recipe

RECIPES = {recipe.name: recipe for recipe in (DEFAULT, RECONSTRUCTION, *CNN_RECIPES)}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        plain = ", ".join(known for known in RECIPES if ":" not in known)
        raise UsageError(
            f"there is no recipe {name!r}; choose from {plain}, CNN:mel and two-stage:CNN+CNN, "
            f"where CNN is one of {', '.join(CNN_NAMES)}"
        )
    return RECIPES[name]
