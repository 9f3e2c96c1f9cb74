"""The regions that a window touches, and how they nest."""

import numpy as np
from attrs import frozen

from dualprof.model import NONE, Column, Table
from dualprof.model.rows import Rows, look_up

_MAX_LEVELS = 8


@frozen(eq=False)
class Regions(Table):
    """In the order of their links."""

    link: Column
    outer: Column  # the link of the region around it
    site: Column
    start: Column
    end: Column
    size: Column
    level: Column  # how many teams are around it; NONE inside a kernel
    is_team: Column  # a nested region of one thread is no team: it is work of the team around it, at that level
    weight: Column  # its share of the wall clock: 1, over the sizes of the teams around it
    has_teams: Column  # inside it


def find_regions(spans: Rows, members: Rows, kernels: Rows) -> Regions:
    spans = spans[np.argsort(spans.link, kind="stable")]
    size = np.ones(len(spans) + 1, np.int64)
    size[look_up(spans.link, members.link)] = np.maximum(members.team_size, 1)
    size = size[:-1]
    is_team, has_teams = spans.region == NONE, np.zeros(len(spans), bool)
    level, weight = np.where(is_team, 0, NONE), np.ones(len(spans))
    on_host = ~np.isin(spans.parent, kernels.id) if len(kernels) else np.ones(len(spans), bool)
    level[~on_host] = NONE
    unplaced = np.flatnonzero(~is_team & on_host)
    outer = look_up(spans.link, spans.region[unplaced])
    for _ in range(_MAX_LEVELS if len(unplaced) else 0):
        ready = (outer != NONE) & (level[outer] != NONE)
        rows, around = unplaced[ready], outer[ready]
        is_team[rows] = size[rows] > 1
        level[rows] = level[around] + is_team[rows]
        weight[rows] = weight[around] / size[around]
        has_teams[around[is_team[rows]]] = True
        unplaced, outer = unplaced[~ready], outer[~ready]
    is_team &= level != NONE
    return Regions(
        spans.link, spans.region, spans.site, spans.start, spans.end, size, level, is_team, weight, has_teams
    )
