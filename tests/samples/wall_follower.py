"""An mms client that keeps its left hand on the wall, and never exits."""


def ask(command):
    print(command)
    return input()


while True:
    print("setColor 0 0 G")
    if ask("wallLeft") == "false":
        ask("turnLeft")
    while ask("wallFront") == "true":
        ask("turnRight")
    ask("moveForward")
