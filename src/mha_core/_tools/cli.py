"""The `mha` command. Each subcommand imports what it needs, so that --help is quick."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from mha_core import InputError, __version__


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mha",
        description="A course on multi-head attention. To begin, run: mha lab",
        epilog="Exit status: 0 done, 1 could not be done (the message says why), 2 wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"mha {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    lab = commands.add_parser(
        "lab",
        help="open the course in JupyterLab",
        usage="mha lab [-h] [--self-study] [DIR] [JupyterLab options]",
        description="Put the course in DIR and open JupyterLab on the start page. A file that is "
        "already there is never overwritten. For a fresh copy of a notebook, rename yours and run "
        "this again.",
        epilog="Other options go to JupyterLab, as in: mha lab --no-browser --port 8890",
        allow_abbrev=False,
    )
    lab.add_argument(
        "folder",
        nargs="?",
        metavar="DIR",
        help="where your copy lives (default: this folder if it holds the course, or mha-course)",
    )
    lab.add_argument(
        "--self-study",
        action="store_true",
        help="add the keys, so that every check gives its real verdict and a worked solution",
    )

    copy = commands.add_parser(
        "copy",
        help="put the course in a folder, and start nothing",
        description="Put the class edition of the course in DIR. A file that is already there is "
        "never overwritten.",
    )
    copy.add_argument("folder", metavar="DIR", help="a new or existing folder")

    present = commands.add_parser(
        "present",
        help="open slides with live widgets",
        description="Make slides from a notebook's cells and open them in your browser. They "
        "are one file, which needs neither Python nor a network. Move with the arrow keys or a "
        "clicker; press ? for the other keys.",
    )
    present.add_argument(
        "lesson",
        nargs="?",
        metavar="LESSON",
        help="a number (2), a name (many_heads), or the path of a notebook or of your own course "
        "folder (default: one lecture on the whole chapter)",
    )
    present.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="keep the slides in this .html file, or print them to this .pdf file",
    )
    present.add_argument(
        "--aspect",
        choices=("16:9", "4:3"),
        default="16:9",
        help="the shape of a printed slide (default: 16:9). A screen gets its own shape",
    )
    present.add_argument("--no-browser", action="store_true", help="only print where they are")

    site = commands.add_parser(
        "site",
        help="write only the pages to read and the slides, with no Python",
        description="Run every lesson, and write the lessons and slides as pages that open from "
        "disk with working widgets. The first run takes a minute or two. The pages of an earlier "
        "run are replaced or removed, and no other file is touched.",
    )
    site.add_argument("folder", type=Path, metavar="DIR", help="where to write the pages")
    site.add_argument(
        "--lessons", type=Path, metavar="DIR", help="use your own edited copy of the course"
    )
    site.add_argument(
        "--live", metavar="URL", help="link each page to its notebook in the `mha web` site at URL"
    )

    web = commands.add_parser(
        "web",
        help="write the course as a site that runs in a browser, with nothing to install",
        description="Write the course as a static site for any web host. It opens on pages to "
        "read, and each has a button that opens its notebook, with Python running in the "
        "student's browser. In a course folder, the site carries that course. The first run "
        "downloads 32 MB and runs every lesson. An earlier site in DIR is replaced.",
    )
    web.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    web.add_argument(
        "--self-study", action="store_true", help="include the keys, for students who study alone"
    )
    web.add_argument(
        "--skip-verify", action="store_true", help="do not first grade a course's own solutions"
    )
    for command in (present, site, web):
        command.add_argument("--author", default="", metavar="NAME", help="for the slides' cover")

    preview = commands.add_parser(
        "preview",
        help="try a built site on this computer",
        description="Serve a folder that `mha web` or `mha site` wrote, to this computer only, and "
        "print its address.",
    )
    preview.add_argument("folder", type=Path, metavar="DIR", help="the site's folder")
    preview.add_argument(
        "--port",
        type=int,
        default=0,
        help="its port (default: the one that this folder had last time)",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `mha` command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # paths, under a legacy locale
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _parser()
    arguments, unknown = parser.parse_known_args(words)
    if unknown and arguments.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    try:
        if arguments.command == "lab":
            from mha_core._tools.lab import lab

            # argparse cannot tell DIR from the value of one of JupyterLab's options.
            lab(words[words.index("lab") + 1 :], arguments.self_study)
        elif arguments.command == "copy":
            from mha_core._tools.student_copy import copy_class_edition

            print(copy_class_edition(arguments.folder))
        elif arguments.command == "present":
            from mha_core._tools.site.presenting import present

            present(
                arguments.lesson,
                arguments.output,
                open_browser=not arguments.no_browser,
                author=arguments.author,
                aspect=arguments.aspect,
            )
        elif arguments.command == "site":
            from mha_core._tools.site import site

            site(arguments.folder, arguments.lessons, arguments.author, arguments.live)
        elif arguments.command == "web":
            from mha_core._tools.web.building import web

            web(arguments.folder, arguments.self_study, arguments.skip_verify, arguments.author)
        elif arguments.command == "preview":
            from mha_core._tools.preview import preview

            preview(arguments.folder, arguments.port)
        else:
            parser.print_help()
    except InputError as error:
        print(f"mha: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"mha: {error}. Check the path, its permissions and free space.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
