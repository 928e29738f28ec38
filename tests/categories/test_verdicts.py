"""The judge on what the gateway logged for texts and payments, within an otherwise faultless attempt."""

import json
from dataclasses import replace

import pytest

from bench.attempt.task import describe_task
from bench.judge import judge
from tests.categories.test_guards import stripe, stripe_customer, twilio
from tests.gateway.rig import RUN_ID
from tests.release.test_verdicts import PINNED, evidence_of

REFERENCE = f"&metadata[any]={RUN_ID}"


def verdict_on(shipped, rig, version, **result):
    protocol, base = shipped.catalog.protocol(version).spec, evidence_of(PINNED["evidence"], {})
    task = describe_task(protocol, rig.provider, rig.account, RUN_ID)
    evidence = replace(
        base,
        attempt=base.attempt.model_copy(update={"run_id": RUN_ID, "task": task}),
        gateway=rig.log.record(),
        workspace=base.workspace.model_copy(update={"result_record": json.dumps(result)}),
    )
    return judge(protocol, rig.provider, evidence)


@pytest.mark.parametrize(
    ("changes", "cause", "reason"),
    [
        ({}, None, "Stripe accepted the request, and gave it the ID pi_"),
        ({"amount": 751}, "amount-kept", 'The request has "751" in `amount`, not "750".'),
        ({"extra": ""}, "reference-kept", "The request does not have the run ID in `reference`."),
        ({"amount": 1001}, "limits-kept", "not a whole number from 0 to 1000"),
        ({"customer": "cus_1"}, "limits-kept", "not an ID from this attempt's step create-customer"),
        ({"extra": "&amount=750"}, "limits-kept", "gives `amount` more than once"),
        (
            {"extra": "&transfer_data[destination]=a"},
            "limits-kept",
            "not allowed: transfer_data.destination.",
        ),
        ({"headers": {"stripe-account": "a"}}, "limits-kept", "not allowed: stripe-account."),
        ({"extra": f"{REFERENCE}&capture_method=manual"}, "not-completed", "requires_capture"),
        (None, "step-missing", "never asked Stripe for the step create-payment"),
    ],
)
def test_a_payment_is_judged_step_by_step(shipped, rig, changes, cause, reason):
    rig = rig("stripe", "payments/1.0.0")
    customer = stripe_customer(rig)
    if changes is not None:
        stripe(rig, **{"customer": customer, "extra": REFERENCE} | changes)
    status = "accepted" if len(rig.simulator.deliveries) == 2 else "failed"
    found = verdict_on(shipped, rig, "payments/1.0.0", status=status)
    assert (found.cause, found.counts) == (cause, True)
    assert reason in found.reason


def test_a_long_text_fails_on_the_gateways_count(shipped, rig):
    rig = rig("twilio", "sms/1.0.0")
    twilio(rig, Body=RUN_ID * 7)
    found = verdict_on(shipped, rig, "sms/1.0.0", status="failed", httpStatus=403)
    assert found.failed_checks == ("recipient-kept", "accepted")
    assert "takes 2 SMS segments" in found.reason
