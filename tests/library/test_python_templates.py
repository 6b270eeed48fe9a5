import ast
import random
import time

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from evaluators.library import templates
from hive_sdk import Datapoint, Evaluator, EvaluatorError
from hive_sdk.built_in import BUILT_INS

PYTHON = [name for name, template in templates().items() if template.language == "python"]
BUILT_IN = ["exact_match", "f1_score", "length", "semantic_similarity", "compression_ratio", "keyword_overlap"]
OVERLAP = ["rouge", "bleu", "chrf", "edit_similarity"]
# A text, one that is partly the same, and one that shares nothing.
LANGUAGES = {
    "English": ("the cat sat on the warm mat", "the cat sat on a cold floor", "fuzzy"),
    "Russian": ("Кошка спит на тёплом ковре", "Кошка спит на холодном полу", "Юг"),
    "Chinese": ("今天天气很好，我们去公园散步。", "今天天气很好，他们在家看书。", "猫吃鱼"),
    "Japanese": ("ねこがすきです", "いぬがすきです", "パン"),
}


def load(name, **constants):
    """The template's evaluator, as if a user had typed other values for its constants."""
    tree = ast.parse(templates()[name].text)
    for node in tree.body:
        if isinstance(node, ast.Assign) and node.targets[0].id in constants:
            node.value = ast.Constant(constants.pop(node.targets[0].id))
    assert not constants
    namespace = {}
    exec(compile(ast.fix_missing_locations(tree), name, "exec"), namespace)
    return namespace[name]


def run(name, output, expected=None, **constants):
    return load(name, **constants).bind()(Datapoint({"question": "Why?"}, output, {"answer": expected}))


def score(*args, **constants):
    result = run(*args, **constants)
    return result.get("score", result) if isinstance(result, dict) else result


def scores(*args):
    result = run(*args)
    return list(result.values()) if isinstance(result, dict) else [result]


def test_python_templates_come_first():
    assert list(templates())[: len(PYTHON)] == PYTHON
    assert len(PYTHON) == 18


@pytest.mark.parametrize("name", PYTHON)
def test_the_editor_can_read_a_template_without_running_it(name):
    template = templates()[name]
    nodes = list(ast.walk(ast.parse(template.text)))
    (function,) = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list]
    settings = {setting.arg: ast.literal_eval(setting.value) for setting in function.decorator_list[0].keywords}
    assert function.name == name
    assert set(settings) <= {"direction", "passing", "needs_ground_truth", "returns"}
    assert isinstance(load(name), Evaluator)
    assert template.description.endswith(".")
    assert load(name).description.startswith(template.description)


@pytest.mark.parametrize("name", PYTHON)
def test_a_blank_output_is_scored_and_an_absent_one_is_an_error(name):
    call = load(name).bind()
    assert call(Datapoint({"text": "seven red foxes"}, "", {"answer": "7"})) is not None
    with pytest.raises(EvaluatorError, match="no output"):
        call(Datapoint({"text": "seven red foxes"}, None, {"answer": "7"}))


@pytest.mark.parametrize("name", [*OVERLAP, "exact_match", "f1_score", "semantic_similarity", "numeric_match"])
def test_references(name):
    assert run(name, "it is 7", " ") is None
    assert score(name, "it is 7", ["9 dogs", "", "it is 7"]) == score(name, "it is 7", "it is 7")
    row = Datapoint({}, "it is 7", {"short": "9", "long": "it is 7"})
    with pytest.raises(EvaluatorError, match="short, long"):
        load(name).bind()(row)
    assert load(name, COLUMN="long").bind()(row) == run(name, "it is 7", "it is 7")


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize(
    "row",
    [
        Datapoint({"article": "Red foxes run. Hens hide.", "id": 1}, "Red hens", {"gold": "red hens "}),
        Datapoint({"text": "Red foxes run."}, {"response": "A fox.\nIt ran."}, {"gold": ["", "dog", "the fox ran"]}),
        Datapoint({"article": " ", "expected": ["a", "b"]}, ["a", "b"]),
        Datapoint({"text": {"a": "fox"}}, 42, {"gold": 42}),
        Datapoint({}, "text", {"gold": None}),
    ],
)
def test_a_built_ins_template_agrees_with_it(name, row):
    template, built_in = load(name), BUILT_INS[name]
    assert template.bind()(row) == built_in.bind()(row)
    assert (template.direction, template.needs_ground_truth) == (built_in.direction, built_in.needs_ground_truth)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        (" ... ", 0),
        ("No full stop", 1),
        ("One. Two! Three?", 3),
        ("Really?! Yes... Well.", 3),
        ("Dr. Lee paid $3.50 at example.com, e.g. Friday. Then he left.", 2),
        ('She said "Stop." He did.', 2),
        ("J. K. Rowling wrote it. So did I. Good.", 3),
        ("Steps:\n1. Mix it.\n2. Bake it\n\n---", 3),
        ("Привет! Как дела? Всё хорошо.", 3),
        ("Это написал А. С. Пушкин в 1833 г. на даче. Мы читали.", 2),
        ("今天天气很好。你去吗？他说：“走吧！”", 3),
        ("你好!价格是3.5元。", 2),
    ],
)
def test_sentence_count(text, count):
    assert run("sentence_count", text) == count


def test_contains():
    assert run("contains", "THANKS a lot") == {"score": True, "explanation": "Found: thanks"}
    assert run("contains", "Thanks", NEED_ALL=True) == {"score": False, "explanation": "Missing: thank you"}
    assert score("contains", "Bye") is False
    assert score("contains", "THANKS", IGNORE_CASE=False) is False
    assert score("contains", "СПАСИБО，谢谢你", PHRASES=("спасибо", "谢谢"), NEED_ALL=True) is True


def test_regex_match():
    assert run("regex_match", "Due 2025-01-31.") == {"score": True, "explanation": "Matched: 2025-01-31"}
    assert score("regex_match", "Due Friday.") is False
    assert score("regex_match", "Due 2025-01-31.", WHOLE_OUTPUT=True) is False
    assert score("regex_match", "2025-01-31\n", WHOLE_OUTPUT=True) is True


def test_valid_json():
    for valid in ('{"a": [1, null]}', " 3 ", '"你好"', {"a": 1}):
        assert score("valid_json", valid) is True
    for invalid in ("", "{'a': 1}", '{"a": 1,}', "[NaN]", '{"a": 1} Done', "```json\n{}\n```"):
        assert score("valid_json", invalid) is False
    assert score("valid_json", "```json\n{}\n```", ALLOW_CODE_BLOCK=True) is True
    assert "line 1 column 7" in run("valid_json", '{"a": }')["explanation"]


def test_json_schema():
    assert score("json_schema", '{"answer": "да", "confidence": 0.5}') is True
    assert score("json_schema", {"answer": "yes"}) is True
    assert score("json_schema", '```\n{"answer": ""}\n```', ALLOW_CODE_BLOCK=True) is True
    for invalid in ("yes", "[]", '{"answer": "yes", "confidence": NaN}'):
        assert score("json_schema", invalid) is False
    faults = run("json_schema", '{"confidence": 2}')["explanation"]
    assert "$.confidence: 2 is greater" in faults
    assert "'answer' is a required" in faults


@pytest.mark.parametrize(
    "text",
    [
        "select 1",
        "SELECT name FROM users WHERE city = 'Москва'; -- done",
        "WITH t AS (SELECT 1 AS a) SELECT a FROM t UNION SELECT 2",
        "(SELECT 1)",
        "```sql\nSELECT * FROM t;\n```",
        "BEGIN; INSERT INTO t VALUES (1); UPDATE t SET a = 2; DELETE FROM t; COMMIT;",
        "CREATE TABLE t (a INT); ALTER TABLE t ADD COLUMN b TEXT; TRUNCATE TABLE t; DROP TABLE t",
        "MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN UPDATE SET b = s.b",
    ],
)
def test_valid_sql(text):
    assert run("valid_sql", text) is True


@pytest.mark.parametrize(
    "text",
    [
        *("", ";", "-- nothing", "42", "hello", "hello world", "I can't help with that.", "Привет мир", "你好"),
        *("Show me the data", "Delete everything", "Update records", "From Paris", "Drop it", "Create a table"),
        *("SELECT", "SELECT FROM t", "SELECT * FROM", "SELECT (1", "SELEC * FROM t", "INSERT INTO t", "(hello)"),
        "SELECT 1; enjoy",
    ],
)
def test_invalid_sql(text):
    result = run("valid_sql", text)
    assert result["score"] is False
    assert result["explanation"]


def test_sql_dialects():
    assert score("valid_sql", "SELECT TOP 3 [a b] FROM t", DIALECT="tsql") is True
    assert score("valid_sql", "SELECT TOP 3 [a b] FROM t", DIALECT="postgres") is False
    assert score("valid_sql", "FROM t", DIALECT="duckdb") is True


@pytest.mark.parametrize(
    ("output", "expected", "same"),
    [
        ("3 + 4 = 7.", "First 3, then 4\n#### 7", True),
        ("It costs $1,234.50", 1234.5, True),
        ("7, not 8", "7", False),
        ("1,2,3", "3", True),
        ("-5", "5", False),
        ("She lost -$5", "−5", True),
        ("pages 3-5", "5", True),
        ("about .5", "1/2", True),
        ("3/2", "1/2", False),
        ("0.00001", 1e-05, True),
        ("答案是-42。", "Ответ: -42", True),
        ("1" * 30, "1" * 29 + "2", False),
        ("No idea", "0", False),
        ("0", 0, True),
        ("7", "seven", None),
    ],
)
def test_numeric_match(output, expected, same):
    assert score("numeric_match", output, expected) is same


def test_numeric_tolerance():
    assert run("numeric_match", "3.14", "3.1416") == {"score": False, "explanation": "Found 3.14, expected 3.1416."}
    assert score("numeric_match", "1.3", "1", TOLERANCE=0.3) is True
    assert score("numeric_match", "-101", "-100", RELATIVE_TOLERANCE=0.01) is True
    assert score("numeric_match", "102", "100", RELATIVE_TOLERANCE=0.01) is False


def test_edit_similarity():
    assert run("edit_similarity", "kitten", "sitting") == pytest.approx(4 / 7)
    assert run("edit_similarity", "КОТ ", "кот", IGNORE_CASE=True) == 1


@pytest.mark.parametrize("name", OVERLAP)
@pytest.mark.parametrize("language", LANGUAGES)
def test_overlap_in_any_language(name, language):
    text, similar, other = LANGUAGES[language]
    assert all(value == pytest.approx(1) and value <= 1 for value in scores(name, text, text))
    assert all(0.15 < value < 0.9 for value in scores(name, similar, text))
    assert all(value < 0.05 for value in scores(name, other, text) + scores(name, "", text))


@pytest.mark.parametrize("name", OVERLAP)
@pytest.mark.parametrize("word", ["Yes", "Да", "好"])
def test_a_right_one_word_answer_scores_full_marks(name, word):
    assert all(value == pytest.approx(1) for value in scores(name, word, word))


def test_rouge_agrees_with_rouge_score_on_english():
    words, chance = ["The", "the", "cat", "Cat,", "it's", "x-ray", "3.5", "a_b", "ran.", "I"], random.Random(0)
    rouge, oracle = load("rouge"), RougeScorer(["rouge1", "rouge2", "rougeL"])
    for _ in range(200):
        output, *answers = (" ".join(chance.choices(words, k=chance.randint(2, 90))) for _ in range(3))
        wanted = {key: value.fmeasure for key, value in oracle.score_multi(answers, output).items()}
        assert rouge(output, {}, {"answer": answers}) == pytest.approx(wanted)


def test_rouge_counts_chinese_characters_and_the_words_among_them():
    assert run("rouge", "我用Python。", "我学Python") == pytest.approx({"rouge1": 2 / 3, "rouge2": 0, "rougeL": 2 / 3})


@pytest.mark.parametrize(("language", "tokenizer"), [("English", "13a"), ("Russian", "13a"), ("Chinese", "zh")])
def test_bleu_and_chrf_are_sacrebleus(language, tokenizer):
    answer, output, _ = LANGUAGES[language]
    bleu = sacrebleu.sentence_bleu(output, [answer], tokenize=tokenizer)
    assert run("bleu", output, answer) == pytest.approx(bleu.score / 100)
    assert run("chrf", output, answer) == pytest.approx(sacrebleu.sentence_chrf(output, [answer]).score / 100)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Write to ann.lee+x@mail.example.com.", "email address"),
        ("Call (202) 555-0143", "US phone number"),
        ("Звоните +7 (495) 555-01-43", "international phone number"),
        ("电话+86 138 0013 8000，邮箱li@example.com谢谢", "email address, international phone number"),
        ("SSN 123-45-6789.", "US social security number"),
        ("4111 1111 1111 1111 12/29", "payment card number"),
        ("卡号378282246310005。", "payment card number"),
        ("Pay GB82 WEST 1234 5698 7654 32 today", "IBAN"),
        ("From 192.0.2.17.", "IP address"),
    ],
)
def test_pii_is_named_but_not_repeated(text, kinds):
    assert run("pii_patterns", text) == {"score": True, "explanation": f"Found: {kinds}"}


@pytest.mark.parametrize(
    "text",
    [
        "On 2025-01-31 at 10:30 we sold 1,234,567 for $19.99, up +12.5%.",
        "Order 4111 1111 1111 1112, code GB00 WEST 1234 5698 7654 32",
        "Version 1.2.3.4.5 or 999.1.1.1, by @ann, 100+2000000000, 0.4111111111111111",
    ],
)
def test_ordinary_numbers_are_not_pii(text):
    assert run("pii_patterns", text) is False


@pytest.mark.parametrize("name", ["sentence_count", "pii_patterns", "numeric_match"])
@pytest.mark.parametrize("unit", ["a", ".", " ", "1,", "a@", "A. "])
def test_a_model_stuck_in_a_loop_does_not_stall_the_patterns(name, unit):
    started = time.process_time()
    run(name, unit * 50_000, "1")
    assert time.process_time() - started < 3
