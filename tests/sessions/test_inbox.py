from hames.sessions import inbox


def test_the_largest_message_arrives_and_a_larger_file_is_set_aside(tmp_path):
    log, text = tmp_path / "session.jsonl", "\x01" * inbox.MAX_CHARACTERS
    inbox.send(log, "first", "hello")
    [padded] = inbox.waiting(log)
    padded.write_bytes(padded.read_bytes().ljust(inbox.MAX_LETTER_BYTES + 1))
    inbox.send(log, "\x01" * 80, text)

    aside, letter = inbox.collect(log)

    assert (aside, aside.stat().st_size) == (padded.with_suffix(".too-large"), inbox.MAX_LETTER_BYTES + 1)
    assert (letter.text, inbox.waiting(log)) == (text, [])
