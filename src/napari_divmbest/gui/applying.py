from qtpy.QtCore import QObject
from .runner import Runner


class Applier(QObject):
    def __init__(self, workspace, solver):
        super().__init__(workspace)
        self.runner = Runner(self)
