"""Trying a recipient, a webhook or the hub's monitor from the console."""

import asyncio
import logging
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from pydantic import Field, SecretStr

from fulmen_core.messages import Payload
from fulmen_core.settings import validate
from fulmen_hub.console.access import ADMIN, RequestBody, ThisConsole
from fulmen_hub.console.accounts import Account
from fulmen_hub.editing.keys import GIVE_AGAIN, refusal
from fulmen_hub.sending.senders import request
from fulmen_hub.sending.trial import send_test
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import OutputSettings

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/v1", tags=["settings"])

PATIENCE_S = 45.0
_TAKEN = {
    "notify": "The service took the test message. Check that it arrived.",
    "webhook": "The webhook took the test notice.",
    "dead_man": "The monitor took a ping. Check that it shows there.",
}


class TargetToTry(RequestBody):
    """Without a `url` it is the saved target called `name`. A saved key goes to no other `url`."""

    kind: Literal["notify", "webhook", "dead_man"] = "notify"
    name: str | None = Field(default=None, max_length=64)
    url: SecretStr | None = None
    key: SecretStr | None = None


class TrialResult(Payload):
    ok: bool
    detail: str = Field(description="What came back, in a sentence that holds no secret.")


@router.post("/outputs/test")
async def try_target(
    console: ThisConsole, target: TargetToTry, admin: Annotated[Account, ADMIN]
) -> TrialResult:
    """Sends one test message to a target, which need not be saved yet."""
    return await tried(target, console.hub.config, admin.name, console.hub.clock().wall_s)


async def tried(target: TargetToTry, config: HubConfig, by: str, wall_s: float) -> TrialResult:
    outputs = _alone(target, config.outputs)
    log.info("%s sends a test to %s", by, target.kind)
    if outputs.dead_man_url:
        send = partial(request, "GET", outputs.dead_man_url)
    else:
        send = partial(send_test, config, outputs.routes[-1], by, wall_s)
    try:
        problem = await asyncio.wait_for(asyncio.to_thread(send), PATIENCE_S)
    except TimeoutError:
        problem = f"did not answer within {PATIENCE_S:g} s"
    if problem:
        return TrialResult(ok=False, detail=f"The test failed: it {problem}.")
    return TrialResult(ok=True, detail=_TAKEN[target.kind])


def _alone(target: TargetToTry, saved: OutputSettings) -> OutputSettings:
    """Outputs with only this target, checked as they would be when saved."""
    table = target.model_dump(include={"url", "key"}, exclude_none=True)
    typed = target.url and target.url.get_secret_value()
    if cause := refusal(("outputs", target.kind, "test", "url"), typed):
        raise HTTPException(422, cause)
    if target.kind == "dead_man":
        table = {"url": saved.dead_man_url} | table
    for route in saved.recipients if target.kind == "notify" else saved.webhooks:
        if route.name == target.name and target.kind != "dead_man":
            if target.kind == "webhook" and target.url and not target.key:
                raise HTTPException(422, GIVE_AGAIN)
            table = route.model_dump(include={"url", "key"}) | table
    if not table.get("url"):
        raise HTTPException(404, "no such target is saved: give its url")
    if target.kind == "dead_man":
        return validate(OutputSettings, {"dead_man_url": table["url"]}, "the test")
    return validate(OutputSettings, {target.kind: [table | {"name": "test"}]}, "the test")
