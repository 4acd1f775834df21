"""The node that serves a machine's micro-brains."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidServiceNameException
from rclpy.node import Node
from rclpy.service import Service

from piphen.srv import CallMicroBrain, ListMicroBrains, LoadMicroBrain, UnloadMicroBrain
from piphen_ros.fleet import topics
from piphen_ros.microbrains.host import Host
from piphen_ros.nodes import runtime
from piphen_ros.scene import plugins
from piphen_ros.scene.errors import PiphenError


class MicroBrainHostNode(Node):
    """Offers `/microbrains/<name>` for each loaded module, starting with the fleet file's."""

    def __init__(self) -> None:
        super().__init__("microbrain_host")
        self._host = Host(runtime.declare_fleet(self).microbrains)
        self._offered: dict[str, Service] = {}
        self._offer_loaded()
        self.create_service(LoadMicroBrain, "~/load", partial(self._change, self._host.load))
        self.create_service(UnloadMicroBrain, "~/unload", partial(self._change, self._host.unload))
        self.create_service(ListMicroBrains, "~/list", self._list)

    def close(self) -> None:
        """Unload every module."""
        for name in self._host.loaded:
            self._host.unload(name)

    def _change(self, change: Callable[[str], None], request: Any, response: Any) -> Any:
        try:
            change(request.name)
            self._offer_loaded()
        except PiphenError as error:
            response.message = str(error)
        else:
            response.success = True
            response.message = f"loaded: {', '.join(self._host.loaded) or 'nothing'}"
        return response

    def _list(self, _: ListMicroBrains.Request, response: ListMicroBrains.Response) -> Any:
        response.loaded, response.available = self._host.loaded, plugins.installed("microbrain")
        return response

    def _call(self, name: str, request: CallMicroBrain.Request, response: Any) -> Any:
        try:
            response.reply = str(self._host.call(name, request.request))
            response.success = True
        except PiphenError as error:
            response.reply = str(error)
        return response

    def _offer_loaded(self) -> None:
        for name in self._offered.keys() - self._host.loaded:
            self.destroy_service(self._offered.pop(name))
        for name in self._host.loaded - self._offered.keys():
            service, call = topics.MICROBRAIN.format(name=name), partial(self._call, name)
            try:
                self._offered[name] = self.create_service(CallMicroBrain, service, call)
            except InvalidServiceNameException as error:
                self._host.unload(name)
                raise PiphenError(f"{service} is no ROS name; rename the entry point") from error


def main() -> int:
    """Run the node."""
    return runtime.run(MicroBrainHostNode)


if __name__ == "__main__":
    sys.exit(main())
