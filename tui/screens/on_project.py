"""A screen that is shown only while a project is open."""

from typing import TYPE_CHECKING

from ..desk import Desk
from .base import Base

if TYPE_CHECKING:
    from curator.browse.view import View


class ProjectScreen(Base):
    @property
    def desk(self) -> Desk:
        assert self.app.desk is not None
        return self.app.desk

    @property
    def view(self) -> "View":
        return self.desk.view
