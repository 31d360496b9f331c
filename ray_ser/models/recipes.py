"""The recipes, by name."""

from ray_ser.errors import UsageError
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.models.recipe import Recipe

RECIPES = {recipe.name: recipe for recipe in (DEFAULT,)}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise UsageError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
