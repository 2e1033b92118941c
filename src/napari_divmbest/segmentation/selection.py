"""Choosing and ranking the candidates."""

from threading import Event

from .problem import Candidate, Problem
from .readings import RECIPES


def choose(problem: Problem, cancel: Event | None) -> list[Candidate]:
    settings = problem.settings
    recipes = [recipe for recipe in RECIPES[:5] if recipe.transfers or "distance" in problem.cues]
    if settings.reading != "auto":
        recipes = [recipe for recipe in RECIPES if recipe.reading == settings.reading]
    leans = [0.3 * ((step + 1) // 2) * (-1) ** step for step in range(settings.m)]
    return [
        Candidate(recipe.name + (f" {lean:+.1f}" if lean else ""), recipe, lean)
        for lean in leans
        for recipe in recipes
    ][: settings.m]
