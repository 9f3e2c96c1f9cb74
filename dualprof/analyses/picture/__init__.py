"""A run's timeline, reduced to what a page can hold."""

from dualprof.analyses.picture.bars import Bars
from dualprof.analyses.picture.lanes import Picture, assemble, plan_picture
from dualprof.analyses.picture.messages import Clocks
from dualprof.analyses.picture.strips import Draw, Plan

__all__ = ["Bars", "Clocks", "Draw", "Picture", "Plan", "assemble", "plan_picture"]
