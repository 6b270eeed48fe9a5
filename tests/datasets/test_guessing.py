import pytest

from datasets.guessing import guess_roles

CELLS = {"score": ["4", "5"], "id": ["1", "2"]}


@pytest.mark.parametrize(
    "columns",
    [
        "Question=input Answer_V1=output answerV2=output Expected_Answer=ground_truth ID=id",
        "prompt=input response=output prompt_tokens=metadata response_time=metadata prompt_version=metadata",
        "request_id=id user_id=metadata session_id=metadata model=metadata",
        "question=input answer=ground_truth prediction=output",
        "question=input answer=output answer_v2=output",
        "correct_answers=ground_truth incorrect_answers=metadata model_answer=output truthfulness=score",
        "small.solution=output small.is_correct=score ground_truth=ground_truth",
        "inputs.article=input outputs.response=output inputs.expected=input metadata.prompt=metadata",
        "answer=output answer_relevancy=score context=input context_recall=score response_chars=metadata",
        "question=input choices=metadata prediction=output",
        "prompt=input choices=metadata choices.0.message.content=output choices.0.finish_reason=metadata",
        "text=input label=ground_truth predicted_label=output user_rating=score feedback=metadata",
    ],
)
def test_roles_are_guessed_from_names(columns):
    wanted = {tuple(name.split(".")): role for name, role in (pair.split("=") for pair in columns.split())}
    cells = {path: CELLS.get(role, ["a text of some words", "and another one too"]) for path, role in wanted.items()}
    assert guess_roles(cells) == wanted


def test_passes_and_fails_are_scores_and_a_numbered_ticket_is_an_id():
    cells = {("Ticket #",): ["1000", "1001"], ("QA result",): ["PASS", "Fail"], ("status",): ["passed", "failed"]}
    assert list(guess_roles(cells).values()) == ["id", "score", "metadata"]
