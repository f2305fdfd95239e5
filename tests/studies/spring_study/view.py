from linkwork.lab.views import View, live


def view(own):
    return View("Spring", live("spring"))
