"""Finds the Claude Code setting that removes an unused tool, skill, plugin or server from the context.

Denying Skill or ToolSearch, and `disableBundledSkills`, look like savings but add tokens, so none of them is
ever offered.
"""

import os
from collections.abc import Collection, Iterable, Iterator

from ctxwatch.clients.client import json_setting
from ctxwatch.clients.settings_file import SettingsFile, table
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.ledger.ledger import Offer
from ctxwatch.ledger.setting import Extra, SettingValue

_DENIED, _SERVERS = ("permissions", "deny"), ("deniedMcpServers",)
_SKILLS, _PLUGINS = "skillOverrides", "enabledPlugins"
# The client calls `ide` itself. With `workflow-authoring` hidden, it puts the whole skill in a tool.
_NEEDED = {("server", "ide"), ("skill", "workflow-authoring")}
# What a plugin can do without being called: each feature's key in plugin.json, and its default file.
_AUTOMATIC_FEATURES = {
    "hooks": "hooks/hooks.json",
    "lspServers": ".lsp.json",
    "outputStyles": "output-styles",
}


def unused_extras(
    path: str, settings: SettingsTable, offers: Collection[Offer], called: Collection[str]
) -> dict[Offer, Extra]:
    """Map each unused tool, skill or server that the model is offered to the setting that removes it.

    An offer is left out if it is turned off already, or if something that is used would go with it.
    """
    # A server also counts as used if one of its prompts was called.
    used = {*called, *(name.split("__")[1] for name in called if name.startswith("mcp__"))}
    full_names = {offer.name: offer.full_name for offer in offers if offer.full_name}
    plugins = [plugin for plugin, is_on in table(settings, _PLUGINS).items() if is_on is True]
    in_use = {plugin for name in used for plugin in _plugins_of(name, plugins)}
    in_use.update(  # a plugin's skill also answers to its own short name
        plugin
        for offer in offers
        if offer.name.rpartition(":")[2] in used
        for plugin in _plugins_of(offer.name, plugins)
    )
    in_use.update(_automatic_plugins(os.path.dirname(path), plugins))
    found = {}
    for offer in offers:
        if offer.name in used or (offer.kind, offer.name) in _NEEDED:
            continue
        match _plugins_of(offer.name, plugins):
            case [plugin] if plugin not in in_use:
                found[offer] = Extra("plugin", plugin, json_setting(path, (_PLUGINS, plugin), False))
            case [] if entry := _disabling_entry(offer, full_names.get(offer.name, "")):
                if not _is_set(settings, *entry):
                    name = full_names.get(offer.name, offer.name) if offer.kind == "server" else offer.name
                    found[offer] = Extra(offer.kind, name, json_setting(path, *entry))
    return found


def _automatic_plugins(home: str, plugins: Iterable[str]) -> Iterator[str]:
    """Yield the plugins that work with no call from the model, such as those with hooks."""
    installed = table(_read(home, "plugins", "installed_plugins.json"), "plugins")
    for plugin in plugins:
        copies = installed.get(plugin)
        for copy in copies if isinstance(copies, list) else [copies]:
            if isinstance(copy, dict) and isinstance(folder := copy.get("installPath"), str):
                manifest = _read(folder, ".claude-plugin", "plugin.json")
                if any(
                    key in manifest or os.path.exists(os.path.join(folder, file))
                    for key, file in _AUTOMATIC_FEATURES.items()
                ):
                    yield plugin


def _read(*path: str) -> SettingsTable:
    return SettingsFile(os.path.join(*path), "json").read()


def _plugins_of(name: str, plugins: Iterable[str]) -> list[str]:
    """List the plugins, each `plugin@marketplace`, that a skill, subagent or server may belong to."""
    return [
        plugin
        for plugin in plugins
        if name.startswith((f"{(short := plugin.partition('@')[0])}:", f"plugin_{short.replace('.', '_')}_"))
    ]


def _disabling_entry(offer: Offer, full_name: str) -> tuple[tuple[str, ...], SettingValue] | None:
    """Return the keys and value that turn off something that is not part of an enabled plugin."""
    match offer.kind:
        case "tool":
            return _DENIED, [offer.name]
        case "skill" if ":" not in offer.name:  # an override does nothing to a plugin's skill
            return (_SKILLS, offer.name), "user-invocable-only"
        case "server" if offer.name.startswith("plugin_"):
            return None  # its plugin is off already, or is not in the user's own file
        case "server" if full_name or "_" not in offer.name:
            return _SERVERS, [{"serverName": full_name or offer.name}]
        case "server":  # an underscore can stand for any sign, and a server is denied only by its exact name
            return _DENIED, [f"mcp__{offer.name}"]
    return None


def _is_set(settings: SettingsTable, keys: tuple[str, ...], value: SettingValue) -> bool:
    """Tell whether a list has the item, or the user has made any choice for a skill."""
    held = table(settings, *keys[:-1]).get(keys[-1])
    if isinstance(value, list):
        return isinstance(held, list) and value[0] in held
    return held is not None
