"""Synthetic logs of an imaginary support bot, for trying Hive without a file.

Two prompts answer the same questions. The second is better nearly everywhere, and has one real weak spot:
on the small model it gets billing questions wrong.
"""

import csv
import io
import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

FILE_NAME = "Sample support logs.csv"
ROWS = 360
HEADER = "id question expected answer_v1 answer_v2 correct_v1 correct_v2 topic model channel asked_at latency_ms"


class Case(NamedTuple):
    topic: str
    questions: tuple[str, ...]
    expected: str
    reworded: str
    wrong: str


CASES = (
    Case(
        "billing",
        (
            "I was charged twice for {month}. Can you undo one charge?",
            "My card shows two payments in {month}.",
        ),
        "We refund the duplicate charge for {month} to your card within five working days.",
        "The duplicate {month} charge goes back to your card, usually within five working days.",
        "Please ask your bank to dispute the payment.",
    ),
    Case(
        "billing",
        ("Where do I find my invoice for {month}?", "Our accountant needs the {month} invoice. Where is it?"),
        "Open Settings, then Billing, and download the {month} invoice under History.",
        "You can download the {month} invoice from History, on the Billing page in Settings.",
        "Invoices are sent by post at the end of the year.",
    ),
    Case(
        "billing",
        ("Can I get my money back after {days} days?", "I paid {days} days ago and want a refund."),
        "No. Refunds are possible for 30 days after a payment, and yours was {days} days ago.",
        "Sorry, no: your payment was {days} days ago, and refunds end after 30 days.",
        "Yes, you can ask for a refund at any time.",
    ),
    Case(
        "shipping",
        ("Where is order {order}?", "Order {order} has not arrived yet. Has it been sent?"),
        "Order {order} has left our warehouse and should reach you on {weekday}.",
        "We have sent order {order}, and it should reach you on {weekday}.",
        "I cannot find that order. Please place it again.",
    ),
    Case(
        "shipping",
        ("Do you deliver to {country}?", "How long does delivery to {country} take?"),
        "We deliver to {country}, and a parcel takes four to six working days.",
        "A parcel to {country} takes four to six working days to arrive.",
        "At the moment we only deliver within the country.",
    ),
    Case(
        "returns",
        (
            "The {product} from order {order} arrived broken.",
            "My {product} was damaged in the box. What now?",
        ),
        "Send us a photo of the {product} and we will ship a new one at no cost.",
        "We will ship a new {product} for free once you send us a photo of the damage.",
        "Damage in transit is a matter for the courier.",
    ),
    Case(
        "returns",
        ("How do I send back the {product}?", "I changed my mind about the {product}. Can I return it?"),
        "Print the free label under Orders and hand the {product} in at any post office.",
        "Take the {product} to any post office with the free label, which you print under Orders.",
        "Opened items cannot be returned.",
    ),
    Case(
        "account",
        ("I forgot my password.", "I have been locked out since {weekday}. How do I get back in?"),
        "Choose Forgot password on the sign-in page and follow the link that we email you.",
        "We email you a link when you choose Forgot password on the sign-in page.",
        "You will need to open a new account.",
    ),
    Case(
        "account",
        ("How do I add a colleague to our account?", "Can someone in our {country} office have a login too?"),
        "An owner can invite colleagues by email under Settings, then Team.",
        "Under Team in Settings, an owner can send your colleagues an invitation by email.",
        "Each account has one login, which you can share.",
    ),
)
GREETINGS = ("", "", "Hi. ", "Hello, a quick question. ", "Sorry to write again. ")
OPENINGS = ("Thank you for getting in touch!", "I am sorry for the trouble.", "That is a great question.")
CLOSINGS = ("Is there anything else I can help you with today?", "I hope this helps!", "Have a lovely day.")


def sample_csv() -> bytes:
    chance = random.Random(2)
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(HEADER.split())
    moment = datetime(2026, 3, 2, 8, tzinfo=UTC)
    for number in range(1, ROWS + 1):
        case, model, facts = chance.choice(CASES), chance.choice(("large", "small")), _facts(chance)
        is_weak_spot = case.topic == "billing" and model == "small"
        first, first_correct = _answer(chance, case, wrong=0.22, chatty=0.7)
        second, second_correct = _answer(chance, case, wrong=0.6 if is_weak_spot else 0.05, chatty=0.15)
        question = chance.choice(GREETINGS) + chance.choice(case.questions)
        expected = "" if chance.random() < 0.02 else case.expected
        moment += timedelta(minutes=chance.randint(5, 230))
        latency = round(chance.lognormvariate(7.1 if model == "large" else 6.3, 0.35))
        texts = [text.format(**facts) for text in (question, expected, first, second)]
        metadata = [case.topic, model, chance.choice(("chat", "chat", "email")), f"{moment:%Y-%m-%d %H:%M}", latency]
        writer.writerow([f"synthetic-{number:03}", *texts, first_correct, second_correct, *metadata])
    return file.getvalue().encode()


def _facts(chance: random.Random) -> dict[str, object]:
    return {
        "month": chance.choice(("October", "November", "December", "January", "February")),
        "weekday": chance.choice(("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")),
        "country": chance.choice(("Norway", "Portugal", "Canada", "Japan", "Kenya", "Chile")),
        "product": chance.choice(("kettle", "desk lamp", "teapot", "wall clock", "picture frame")),
        "days": chance.randint(35, 90),
        "order": chance.randint(10_000, 99_999),
    }


def _answer(chance: random.Random, case: Case, wrong: float, chatty: float) -> tuple[str, str]:
    is_wrong = chance.random() < wrong
    core = case.wrong if is_wrong else chance.choice((case.expected, case.reworded))
    opening, closing = (chance.choice(lines) if chance.random() < chatty else "" for lines in (OPENINGS, CLOSINGS))
    return f"{opening} {core} {closing}".strip(), "no" if is_wrong else "yes"
