"""Filling in a form by its keys."""


async def fill(user, **values):
    """Go to each named field, in any group, and type or choose its value.

    A choice is given by its label, the start of its label, or its value.
    """
    fields = user.app.screen.fields
    for name, value in values.items():
        await _go_to(user, fields, name)
        if fields.current.choices:
            await _choose(user, fields, value)
        else:
            await user.type(value)


async def _go_to(user, fields, name):
    names = [entry.name for entry in fields.shown]
    assert name in names, f"The form does not show the field {name}:\n{user.screen}"
    steps = names.index(name) - names.index(fields.current.name)
    await _step(user, steps, len(names), "tab", "shift+tab")
    assert fields.current.name == name, f"Tab does not reach the field {name}:\n{user.screen}"


async def _choose(user, fields, wanted):
    entry = fields.current
    labels = {value: label.casefold() for value, label in entry.choices.items()}
    found = [value for value, label in labels.items() if label == wanted.casefold()]
    found += [value for value, label in labels.items() if label.startswith(wanted.casefold())]
    found += [value for value in labels if value == wanted]
    assert found, f"{entry.name} has no choice {wanted}, only {[*labels.values()]}"
    steps = [*labels].index(found[0]) - [*labels].index(fields.values[entry.name])
    keys = ("down", "up") if entry.is_list else ("right", "left")
    await _step(user, steps, len(labels), *keys)


async def _step(user, steps, count, forwards, backwards):
    """Go the shorter way round."""
    ahead = steps % count
    keys = [forwards] * ahead if ahead <= count / 2 else [backwards] * (count - ahead)
    await user.press(" ".join(keys))
