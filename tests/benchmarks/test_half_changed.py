from benchmarks.half_changed import _lines_of


def test_a_line_counts_with_two_places_and_an_offer_is_right_if_it_leads_to_the_new_line():
    before = "a = total(rows)\nkept\nb = total(rows)\n"
    after = "a = total(items)\nkept\nb = shop.total(rows, tax)\n"
    [line] = _lines_of("a.py", before, after)
    assert before[line.start :].startswith(line.old)
    assert line.with_offer(line.first_place.new, "") == "b = shop.total(rows)"
    assert line.is_right("sh", "op.")
    assert not line.is_right("sh", "ops.")
    assert not line.is_right("shop.", "total")
