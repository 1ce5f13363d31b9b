"""Plans of any size."""


def chain(sessions: int, wording: str = "Classify the ticket.") -> str:
    """Each session has a type of its own and reads the one before it."""
    blocks = []
    for number in range(1, sessions + 1):
        after = f', after="s{number - 1}"' if number > 1 else ""
        opening = f"Earlier: {{{{ .context.s{number - 1}.reason }}}}" if number > 1 else wording
        blocks.append(
            f'session("s{number}"{after}) {{\n'
            f"    - {opening} id={number} wait=0\n"
            "    schema {\n"
            "        id: int\n"
            "        label: billing|bug|other\n"
            "        reason: string\n"
            "    }\n"
            "}\n"
        )
    return "\n".join(blocks)
