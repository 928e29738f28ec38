from bench.study.outlook import Outlook


def test_an_amount_under_a_cent_is_not_called_nothing():
    outlook = Outlook(attempts=1, likely_usd=0.002, at_most_usd=0.004, unpriced=[])
    text = " ".join([*outlook.sentences(), *outlook.sentences(max_cost=0.003)])
    assert all(amount in text for amount in ("$0.002,", "$0.004.", "$0.003 "))
