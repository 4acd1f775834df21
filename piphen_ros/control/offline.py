"""Planning outside a control loop."""

from piphen_ros.control.situation import Motion


def finished[T](planning: Motion[T]) -> T:
    """The result of planning, with no control loop to yield to."""
    while True:
        try:
            next(planning)
        except StopIteration as end:
            return end.value
