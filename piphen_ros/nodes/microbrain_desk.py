"""Managing and calling a running fleet's micro-brains, from a program that may wait."""

from typing import Any

from piphen.srv import ListMicroBrains, LoadMicroBrain, UnloadMicroBrain
from piphen_ros.microbrains.directory import Announcement
from piphen_ros.microbrains.module import DEFAULT_DEADLINE, START_LIMIT
from piphen_ros.nodes.guest import Guest
from piphen_ros.nodes.microbrain_client import MicroBrainClient, host_service
from piphen_ros.scene.errors import PiphenError, UnknownName

PATIENCE = 10.0
_STRAGGLERS = 0.5
"""Once one end has found another, the rest are given this long [s]."""
_LATECOMERS = 3.0
"""A host or a module that is asked for by name is given this much longer [s]."""


class Desk:
    """The hosts that a client can reach.

    Raises:
        PiphenError: If there is none.
    """

    def __init__(self, client: Guest) -> None:
        self._client, self._ask = client, MicroBrainClient(client.node)
        if not client.wait(lambda: self._ask.hosts, PATIENCE):
            remedy = "start one with `piphen up FLEET.yaml`, and use the same ROS_DOMAIN_ID here"
            raise PiphenError(f"no micro-brain host is running; {remedy}")
        client.wait(lambda: False, _STRAGGLERS)

    @property
    def hosts(self) -> dict[str, Announcement]:
        """What each host has loaded."""
        return self._ask.hosts

    def installed(self, host: str) -> list[str]:
        """The modules that a host could load."""
        return list(self._request(ListMicroBrains, host, "list", PATIENCE).available)

    def load(self, name: str, host: str = "") -> str:
        """Start a module on a host, which need not be named if it is the only one."""
        return self._change(LoadMicroBrain, "load", name, host)

    def unload(self, name: str, host: str = "") -> str:
        """Stop a module on a host, which need not be named if it is the only one."""
        return self._change(UnloadMicroBrain, "unload", name, host)

    def call(self, capability: str, request: str, deadline: float = DEFAULT_DEADLINE) -> str:
        """The JSON reply of the best host, as a robot would get it within `deadline` [s]."""

        def offered() -> bool:
            modules = (module for host in self._ask.hosts.values() for module in host.modules)
            return any(module.can(capability) for module in modules)

        self._client.wait(offered, _LATECOMERS)
        reply = self._ask(capability, request, deadline)
        self._client.wait(reply.done, deadline + _LATECOMERS)
        return reply.result(timeout=0)

    def _change(self, kind: Any, verb: str, name: str, host: str) -> str:
        if not host:
            host, *others = self.hosts
            if others:
                raise PiphenError(f"name one of the hosts: {', '.join([host, *others])}")
        if not self._client.wait(lambda: host in self._ask.hosts, _LATECOMERS):
            raise UnknownName("host", host, self._ask.hosts)
        response = self._request(kind, host, verb, START_LIMIT + _LATECOMERS, name=name)
        if not response.success:
            raise PiphenError(f"{host}: {response.message}")
        return f"{host} has {response.message}"

    def _request(self, kind: Any, host: str, verb: str, seconds: float, **fields: str) -> Any:
        """Call one of a host's services, and wait for as long as it lives, up to `seconds`."""
        wait, node = self._client.wait, self._client.node
        service = node.create_client(kind, host_service(host, verb))
        try:
            if wait(service.service_is_ready, PATIENCE):
                if not fields:  # It changes nothing, so it may be tried before the host finds us.
                    early = service.call_async(kind.Request())
                    if wait(early.done, _STRAGGLERS):
                        return early.result()
                wait(lambda: False, _STRAGGLERS)
                answer = service.call_async(kind.Request(**fields))
                wait(lambda: answer.done() or host not in self.hosts, seconds)
                if answer.done():
                    return answer.result()
            raise PiphenError(f"{host_service(host, verb)} does not answer")
        finally:
            node.destroy_client(service)
