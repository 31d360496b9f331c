def every_request(site):
    call = f"/calls/{site.worst}"
    pages = ["/", "/trends", "/label", "/failed", "/summary.csv", "/static/page.js", "/nowhere", call]
    sounds = [f"{call}/audio.wav", f"{call}/turns/0-5000/audio.wav"]
    return [*(("GET", path) for path in (*pages, *sounds)), ("PUT", f"{call}/turns/0-5000/label")]


def statuses(client, site, **options):
    answers = [
        client.request(*request, json={"label": "happy"}, **options) for request in every_request(site)
    ]
    assert not any("worst.wav" in answer.text for answer in answers)
    assert not (site.folder / "output/labels").exists()
    return {answer.status_code for answer in answers}


def test_nothing_is_served_without_the_token(client, site):
    client.cookies.clear()
    assert statuses(client, site) == statuses(client, site, params={"token": "wröng"}) == {401}
    assert statuses(client, site, headers={"Cookie": "ray-ser-8470="}) == {401}


def test_nor_with_it_to_another_name_or_site(client, site):
    for headers in (
        {"Host": "calls.example:8470"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "no-cors"},
    ):
        assert statuses(client, site, headers=headers, params={"token": client.tokens.printed}) == {403}


def test_the_link_works_through_a_tunnel_and_from_another_page(client):
    headers = {"Host": "localhost:9000", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    answer = client.get("/", params={"token": client.tokens.printed}, headers=headers)
    assert answer.status_code == 200 and client.tokens.printed not in answer.text
    assert "HttpOnly; SameSite=Strict" in answer.headers["set-cookie"]
    assert answer.headers["cache-control"] == "no-store"


def test_the_browsers_own_link_works_once(client):
    token = client.tokens.for_one_visit()
    for expected in (200, 401):
        client.cookies.clear()
        assert client.get("/", params={"token": token}).status_code == expected


def test_only_audio_that_the_tables_name_is_served(client, site):
    other = site.record("other.wav")
    for name in ("other.wav", str(other).replace("/", "%2F"), "..%2F..%2Fother.wav"):
        assert client.get(f"/calls/{name}/audio.wav").status_code == 404
    assert client.get("/static/..%2Fgate.py").status_code == 404
