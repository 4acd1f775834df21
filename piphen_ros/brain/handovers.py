"""Bringing two robots together, so that one passes its load to the other."""

from contextlib import suppress
from functools import partial

from piphen_ros.brain.agenda import Agenda
from piphen_ros.brain.escort import Script, navigation, spelled
from piphen_ros.brain.jobs import Job
from piphen_ros.brain.squad import Squad
from piphen_ros.brain.team import Team
from piphen_ros.planning.relay import Meeting, NoMeeting, hand_of
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest


def arrange(team: Team, giver: str, job: Job) -> Script[Meeting]:
    """Find who can take what a robot holds towards its target. One that is away is waited for."""
    while True:
        hand = hand_of(team.fleet, team.graphs[giver].robots[0])
        complete = not team.away
        thought = team.link.think(partial(team.meetings(), job.move, holder=giver, hand=hand))
        while not thought.done():
            yield
        try:
            return thought.result()
        except NoMeeting as reason:
            if complete:
                raise SkillFailed(Code.UNREACHABLE, str(reason)) from None
        while team.away - {giver}:
            yield
        if team.trouble(giver):
            raise SkillFailed(Code.STOPPED, team.trouble(giver))
        yield


def hand_over(team: Team, agenda: Agenda, squad: Squad, meeting: Meeting) -> Script[None]:
    """Pass on the giver's job. Whatever happens, the one that ends up with the object goes on."""
    giver, receiver = pair = meeting.giver, meeting.receiver
    job = agenda.jobs[giver]
    item = job.item
    steps = {giver: f"hand {receiver} the {item.name}", receiver: f"take it from {giver}"}

    def approach(name: str) -> Script[None]:
        escort = squad.escorts[name]
        yield from escort.reserve(meeting.spaces[name], partners=pair)
        yield from escort.preview(
            meeting.stands[name], f"{steps[name]} at {spelled(meeting.point)}"
        )
        yield from escort.run(navigation(meeting.stands[name]))

    def script() -> Script[None]:
        yield from squad.abreast({name: approach(name) for name in pair})
        agenda.errands[receiver] = job.errand
        yield  # The journal has it before the robots do.
        request = partial(
            SkillRequest, "handover", meeting.point, meeting.yaw, "", item.label, item.color
        )
        try:
            yield from squad.perform({name: request(meeting.arms[name]) for name in pair})
        except SkillFailed:
            yield from part()
            raise

    def part() -> Script[None]:
        """Both jaws may be on the object. On their way back, the robots settle who keeps it."""
        while team.away.intersection(pair):
            yield
        able = [name for name in pair if not team.trouble(name)]
        with suppress(SkillFailed):
            yield from squad.abreast({name: approach(name) for name in able})

    return squad.lead(pair, f"hand over {item.name}", script(), leader=giver)
