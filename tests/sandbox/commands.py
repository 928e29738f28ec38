from bench.sandbox.interface import Command


def printed(sandbox, *arguments):
    output = bytearray()
    sandbox.run(Command(arguments, {}, 60, lambda _, data: output.extend(data)))
    return output.decode(errors="replace")
