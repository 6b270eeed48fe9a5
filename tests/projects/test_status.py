from core import heartbeats


def test_the_status_page_says_in_words_what_a_worker_is_doing(sign_in):
    heartbeats.arrive("busy")
    heartbeats.beat("busy", jobs=["call", "deliver", "score-small"])
    page = sign_in(site_admin=True).get("/status/").text
    assert "<div>Calls to models and webhooks: 2 jobs</div><div>Small runs and imports: 1 job</div>" in page
