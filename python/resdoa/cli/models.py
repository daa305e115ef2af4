# SPDX-License-Identifier: GPL-3.0-or-later
"""List the installed models."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--paths", action="store_true", help="also give each model's folder")


def run(args: argparse.Namespace) -> None:
    from ..errors import ModelError
    from ..estimation.network.card import ProposerReadout, read_card
    from ..estimation.network.catalogue import installed_models

    print(f"{'name':<16}{'array':<8}{'serves':<28}{'weights':>10}{'samples seen':>14}{'validation F':>14}")
    for name, folder in installed_models().items():
        try:
            card = read_card(folder)
        except ModelError as error:
            print(f"{name:<16}unusable: {error}")
            continue
        array, serves = f"{card.kind}:{card.elements}", "the paper's data only"
        if isinstance(card.readout, ProposerReadout):
            serves = "any spacing" if card.kind == "ula" else "radius {} to {} wl".format(*card.readout.sizes)
        elif card.kind == "any":
            array, serves = "any", f"{card.recipe.get('role') or 'judge'}, trained on {card.recipe.get('array')}"
        print(
            f"{name:<16}{array:<8}{serves:<27} {card.weights:>10,}{card.samples_seen:>14,}"
            f"{card.scores.get('validation_f', float('nan')):>14.3f}" + f"  {folder.resolve()}" * args.paths
        )
