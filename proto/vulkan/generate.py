"""Writes the tables of structures.h and device_tables.h from vk.xml.

    generate.py VK_XML VULKAN_CORE_H SPIRV_GRAMMAR STRUCTURES_CC DEVICE_CC
"""

import json
import re
import sys
import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Element = ElementTree.Element

ROOTS = [
    "VkSamplerCreateInfo", "VkSamplerYcbcrConversionCreateInfo",
    "VkDescriptorSetLayoutCreateInfo", "VkPipelineLayoutCreateInfo",
    "VkRenderPassCreateInfo", "VkRenderPassCreateInfo2",
    "VkGraphicsPipelineCreateInfo", "VkComputePipelineCreateInfo",
    "VkRayTracingPipelineCreateInfoKHR"]

HANDLES = {
    "VkSampler": "kSampler", "VkDescriptorSetLayout": "kSetLayout",
    "VkPipelineLayout": "kPipelineLayout", "VkShaderModule": "kModule",
    "VkRenderPass": "kRenderPass", "VkPipeline": "kPipeline"}

# Links of a chain that change no pipeline's code, or that stand for a module.
DROPPED_LINKS = [
    "VkDebugUtilsObjectNameInfoEXT",
    "VkOpaqueCaptureDescriptorDataCreateInfoEXT", "VkPipelineBinaryInfoKHR",
    "VkPipelineCreationFeedbackCreateInfo",
    "VkPipelineShaderStageModuleIdentifierCreateInfoEXT",
    "VkRenderPassCreationFeedbackCreateInfoEXT",
    "VkRenderPassSubpassFeedbackCreateInfoEXT", "VkShaderModuleCreateInfo",
    "VkShaderModuleValidationCacheCreateInfoEXT"]
DROPPED_MEMBERS = {"sType", "basePipelineHandle", "basePipelineIndex",
                   "pShaderGroupCaptureReplayHandle"}

# Where Fossilize's form is not Vulkan's without the p.
RENAMED = {"pVertexBindingDescriptions": "bindings",
           "pVertexAttributeDescriptions": "attributes",
           "pDynamicStates": "dynamicState"}
RECTANGLE = [("offset.x", "int32_t"), ("offset.y", "int32_t"),
             ("extent.width", "uint32_t"), ("extent.height", "uint32_t")]
FOUR_WORDS = {("VkSamplerCustomBorderColorCreateInfoEXT", "customBorderColor"),
              ("VkSamplerYcbcrConversionCreateInfo", "components")}
BARE_LISTS = {"VkMutableDescriptorTypeListEXT"}

# Drivers compile differently by these. Fossilize records the same ones.
KEY_FEATURES = [
    "VkPhysicalDeviceDescriptorBufferFeaturesEXT",
    "VkPhysicalDeviceFragmentShadingRateEnumsFeaturesNV",
    "VkPhysicalDeviceFragmentShadingRateFeaturesKHR",
    "VkPhysicalDeviceImage2DViewOf3DFeaturesEXT",
    "VkPhysicalDeviceImageRobustnessFeatures",
    "VkPhysicalDeviceMaintenance8FeaturesKHR",
    "VkPhysicalDeviceMeshShaderFeaturesEXT",
    "VkPhysicalDevicePipelineRobustnessFeaturesEXT",
    "VkPhysicalDevicePrimitivesGeneratedQueryFeaturesEXT",
    "VkPhysicalDeviceRobustness2FeaturesEXT",
    "VkPhysicalDeviceShaderObjectFeaturesEXT"]
# Fossilize does not know these. RADV compiles by the first, and the second
# decides whether a create info needs its blend attachments.
MORE_KEY_FEATURES = {"smoothLines", "advancedBlendCoherentOperations"}


class Unsupported(Exception):
    """The structure has a member that a description cannot hold."""


@dataclass
class Member:
    name: str
    type: str
    declaration: str
    length: str
    is_optional: bool


def is_for_vulkan(element: Element) -> bool:
    return "vulkan" in element.get("api", "vulkan").split(",")


def member_of(element: Element) -> Member:
    comment = element.findtext("comment", "")
    return Member(
        element.findtext("name", ""), element.findtext("type", ""),
        "".join(element.itertext()).removesuffix(comment),
        element.get("altlen", "") or element.get("len", ""),
        "true" in (element.get("optional", "").split(",")[0],
                   element.get("noautovalidity")))


class Registry:
    def __init__(self, xml: Path, header: Path) -> None:
        self.root = ElementTree.parse(xml).getroot()
        self.types = {each.get("name", "") or each.findtext("name", ""): each
                      for each in self.root.findall("types/type")
                      if is_for_vulkan(each)}
        # Those of a platform, or still provisional, are in other headers.
        text = re.sub(r"#ifdef VK_ENABLE_BETA_EXTENSIONS.*?#endif", "",
                      header.read_text(), flags=re.DOTALL)
        words = set(re.findall(r"\w+", text))
        self.declared = {
            name for name in re.findall(r"typedef struct (\w+) \{", text)
            if name in self.types and self.structure_type(name) in words}

    def resolve(self, name: str) -> str:
        alias = self.types[name].get("alias") if name in self.types else None
        return self.resolve(alias) if alias else name

    def known(self, names: list[str]) -> list[str]:
        return [name for name in map(self.resolve, names)
                if name in self.declared]

    def members(self, name: str) -> list[Member]:
        if name == "VkRect2D":
            return [Member(path, kind, "", "", False)
                    for path, kind in RECTANGLE]
        return [member_of(each) for each in self.types[name].findall("member")
                if is_for_vulkan(each)]

    def structure_type(self, name: str) -> str:
        first = self.types[name].find("member")
        values = None if first is None else first.get("values")
        return values or "VK_STRUCTURE_TYPE_MAX_ENUM"

    def extending(self, name: str) -> list[str]:
        return self.known([
            other for other, each in self.types.items() if name in
            map(self.resolve, each.get("structextends", "").split(","))])

    def features(self, name: str) -> list[str]:
        return [member.name for member in self.members(name)
                if member.type == "VkBool32"]


class Structures:
    """Every structure that a root can lead to, with its members' rows."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.rows: dict[str, list[str]] = {}
        self.links = {"VkSamplerYcbcrConversionCreateInfo"}
        for name in ROOTS:
            self.add(name)
        dropped = registry.known(DROPPED_LINKS)
        searched: set[str] = set()
        while rest := [name for name in self.rows if name not in searched]:
            searched.update(rest)
            for link in (each for name in rest
                         for each in registry.extending(name)):
                try:
                    if link not in dropped:
                        self.add(link)
                        self.links.add(link)
                except Unsupported:
                    pass

    def add(self, name: str) -> int:
        if name not in self.rows:
            members = [each for each in self.registry.members(name)
                       if each.name not in DROPPED_MEMBERS]
            self.rows[name] = [self.row(name, each, members)
                               for each in members]
        return list(self.rows).index(name)

    def element(self, member: Member) -> str:
        """Its type, size and detail."""
        name = self.registry.resolve(member.type)
        category = self.registry.types[name].get("category")
        size = f"sizeof({name})"
        if name in HANDLES:
            return f"kHandle, {size}, int(HandleType::{HANDLES[name]})"
        if category == "struct":
            return f"kStructure, {size}, {self.add(name)}"
        if name.startswith("VkPipelineCreateFlags"):
            return f"kPipelineFlags, {size}, 0"
        if name in ("float", "int32_t"):
            return f"{'kFloat' if name == 'float' else 'kSigned'}, {size}, 0"
        if category in ("enum", "bitmask", "basetype") or re.fullmatch(
                r"uint(8|16|32|64)_t|size_t", name):
            return f"kUnsigned, {size}, 0"
        raise Unsupported(name)

    def row(self, owner: str, member: Member, members: list[Member]) -> str:
        names = [each.name for each in members]
        is_pointer = "*" in member.declaration
        bound = re.search(r"\[(\w+)\]", member.declaration)
        if member.name == "pNext":
            form = "kChain, 0, 0, kValue, 0"
        elif is_pointer and not re.fullmatch(r"const \w+ *\* *\w+ *",
                                             member.declaration):
            raise Unsupported(member.declaration)
        elif (owner, member.name) in FOUR_WORDS:
            form = "kUnsigned, 4, 0, kFixedArray, 4"
        elif member.length == "null-terminated" and is_pointer:
            form = "kText, 0, 0, kValue, 0"
        elif member.type == "void" and member.length in names:
            form = f"kBytes, 1, 0, kArray, {names.index(member.length)}"
        elif member.name == "pSampleMask":
            samples = names.index("rasterizationSamples")
            form = f"kUnsigned, 4, 0, kBitArray, {samples}"
        elif member.length in names:
            form = (f"{self.element(member)}, kArray, "
                    f"{names.index(member.length)}")
        elif member.length:
            raise Unsupported(member.length)
        else:
            shape = (f"kFixedArray, {bound[1]}" if bound else
                     "kPointer, 0" if is_pointer else "kValue, 0")
            form = f"{self.element(member)}, {shape}"
        key = member.name.split(".")[-1]
        if is_pointer and key != "pNext":
            key = RENAMED.get(key, key[1].lower() + key[2:])
        return (f'{{"{key}", offsetof({owner}, {member.name}), {form}, '
                f"{boolean(member.is_optional)}}}")


def boolean(value: bool) -> str:
    return "true" if value else "false"


def table(kind: str, name: str, rows: list[str]) -> str:
    """The definition of a span that a header declares."""
    body = "".join(f"  {row},\n" for row in rows)
    return (f"static constexpr {kind} {name}Rows[] = {{\n{body}}};\n"
            f"constinit const std::span<{kind} const> {name} = {name}Rows;\n")


def source(header: str, parts: list[str]) -> str:
    return (f'#include "{header}"\n\n#include <cstddef>\n\n'
            "namespace shadercache::vulkan {\n\n" + "\n".join(parts) + "\n}\n")


def key_features(registry: Registry) -> Iterator[str]:
    """In each structure that has it, as a later version of Vulkan may."""
    listed = registry.known(KEY_FEATURES)
    names = {each for owner in listed for each in registry.features(owner)}
    for owner in registry.extending("VkPhysicalDeviceFeatures2"):
        for name in registry.features(owner):
            if name in names | MORE_KEY_FEATURES:
                yield (f'{{"{name}", {registry.structure_type(owner)}, '
                       f"offsetof({owner}, {name}), "
                       f"{boolean(owner in listed)}}}")


def structures_source(registry: Registry) -> str:
    structures = Structures(registry)
    parts = ["using enum Member::Type;\nusing enum Member::Shape;\n"]
    parts += [f"static constexpr Member k{name}[] = {{\n  "
              + ",\n  ".join(rows) + "};"
              for name, rows in structures.rows.items()]
    return source("proto/vulkan/structures.h", parts + [
        table("Structure", "kStructures", [
            f'{{"{name}", {registry.structure_type(name)}, sizeof({name}), '
            f"k{name}, {boolean(name in structures.links)}, "
            f"{boolean(name in BARE_LISTS)}}}" for name in structures.rows]),
        table("VkStructureType", "kDroppedLinks", [
            registry.structure_type(name)
            for name in registry.known(DROPPED_LINKS)]),
        table("KeyFeature", "kKeyFeatures", list(key_features(registry)))])


def capability_needs(registry: Registry, grammar: Path) -> Iterator[str]:
    [numbers] = [{each["enumerant"]: each["value"]
                  for each in kind["enumerants"]}
                 for kind in json.loads(grammar.read_text())["operand_kinds"]
                 if kind["kind"] == "Capability"]
    for capability in registry.root.findall("spirvcapabilities/*"):
        name = capability.get("name", "")
        needs = [each.get("feature") or each.get("extension")
                 for each in capability]
        # The others come with a version or a property, and are let through.
        if name in numbers and all(needs):
            yield from (f'{{{numbers[name]}, "{name}", "{need}"}}'
                        for need in dict.fromkeys(needs))


def device_source(registry: Registry, grammar: Path) -> str:
    extensions = [
        each for each in registry.root.findall("extensions/extension")
        if each.get("type") == "device" and not each.get("platform")
        and "vulkan" in each.get("supported", "").split(",")]
    providers: dict[str, set[str]] = {}
    for provider in extensions + registry.root.findall("feature"):
        for each in provider.findall("require/type"):
            providers.setdefault(registry.resolve(each.get("name", "")),
                                 set()).add(provider.get("name", ""))
    rows = [
        f'{{{registry.structure_type(name)}, sizeof({name}), '
        f'"{" ".join(registry.features(name))}", '
        f'"{" ".join(sorted(providers.get(name, [])))}"}}'
        for name in registry.extending("VkPhysicalDeviceFeatures2")]
    core = " ".join(registry.features("VkPhysicalDeviceFeatures"))
    return source("compiler/native/device_tables.h", [
        f'const char kCoreFeatures[] = "{core}";\n',
        table("FeatureStructure", "kFeatureStructures", rows),
        table("const char*", "kDeviceExtensions",
              [f'"{each.get("name")}"' for each in extensions]),
        table("CapabilityNeed", "kCapabilityNeeds",
              list(capability_needs(registry, grammar)))])


def main() -> None:
    xml, header, grammar, structures, device = map(Path, sys.argv[1:])
    registry = Registry(xml, header)
    structures.write_text(structures_source(registry))
    device.write_text(device_source(registry, grammar))


if __name__ == "__main__":
    main()
