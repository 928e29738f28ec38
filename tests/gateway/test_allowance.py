import asyncio

from bench.gateway.spending import Allowance, Budget, CostLimits


def test_an_amount_under_a_cent_is_not_shown_as_zero():
    allowance = Allowance(CostLimits(0.002, is_planned=True, budget=Budget(0.003)))
    assert asyncio.run(allowance.admit("model")) is None
    allowance.charge("model", 0.004)
    assert "stopped at $0.004; its limit is $0.002" in asyncio.run(allowance.admit("model")).detail
    assert "spent $0.004, and --max-cost is $0.003" in allowance.run_fault().detail
