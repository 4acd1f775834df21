"""Calling micro-brains without waiting for them."""

from concurrent.futures import Future

import rclpy.task
from rclpy.client import Client
from rclpy.node import Node

from piphen.srv import CallMicroBrain
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.microbrains.host import MicroBrainFailed
from piphen_ros.scene import plugins


class MicroBrainClient:
    """A cerebellum's `Ask`. Cancel a reply that is no longer awaited."""

    def __init__(self, node: Node, fleet: Fleet) -> None:
        self._node = node
        self._clients: dict[str, Client] = {}
        # Discovery takes a moment, so be ready for every module that we know of.
        for name in *plugins.installed("microbrain"), *(p.name for p in fleet.microbrains):
            self._client(name)

    def __call__(self, name: str, request: str) -> Future[str]:
        """Put a JSON request to a module. The reply fails at once if no host serves it."""
        client = self._client(name)
        reply: Future[str] = Future()
        if not client.service_is_ready():
            reply.set_exception(MicroBrainFailed(f"{name}: no host has loaded it"))
            return reply

        def deliver(answer: rclpy.task.Future) -> None:
            if reply.cancelled():
                return
            if (response := answer.result()).success:
                reply.set_result(response.reply)
            else:
                reply.set_exception(MicroBrainFailed(response.reply))

        call = client.call_async(CallMicroBrain.Request(request=request))
        call.add_done_callback(deliver)
        reply.add_done_callback(lambda _: client.remove_pending_request(call))
        return reply

    def _client(self, name: str) -> Client:
        if name not in self._clients:
            service = topics.MICROBRAIN.format(name=name)
            self._clients[name] = self._node.create_client(CallMicroBrain, service)
        return self._clients[name]
