#include "proto/command/flags.h"

namespace shadercache::command {
namespace {

using enum Role;
using enum Form;

constexpr bool kSlash = true;

// From DXC's HLSLOptions.td. Its -M, -MD and -MF write a depfile in place of compiling.
constexpr FlagGroup kDxcFlags[] = {
    {kSetting, kJoinedOrNext, "-T -E -Vn -denorm -force-rootsig-ver -force_rootsig_ver", kSlash},
    {kSetting, kNext,
     "-HV -rootsig-define -auto-binding-space -exports -default-linkage -precise-output -encoding "
     "-validator-version -opt-disable -opt-enable -memdep-block-scan-limit -ignore-semdef "
     "-override-semdef -binding-table-define",
     kSlash},
    {kSetting, kNextTwo, "-opt-select", kSlash},
    {kSetting, kAlone,
     "-WX -Vd -Zpr -Zpc -Zsb -Gfa -Gfp -Gec -Ges -Gis -Cc -Ni -No -Lx -nologo -no-warnings "
     "-enable-16bit-types -Qstrip_reflect -Qstrip_debug -Qstrip_priv -Qstrip_rootsignature "
     "-Qkeep_reflect_in_dxil -Qstrip_reflect_from_dxil -res-may-alias -res_may_alias "
     "-all-resources-bound -all_resources_bound -flegacy-macro-expansion "
     "-flegacy-resource-reservation -no-legacy-cbuf-layout -not_use_legacy_cbuf_load "
     "-pack-prefix-stable -pack_prefix_stable -ignore-line-directives -export-shaders-only "
     "-ignore-opt-semdefs -force-zero-store-lifetimes -enable-lifetime-markers "
     "-disable-lifetime-markers -enable-payload-qualifiers -disable-payload-qualifiers "
     "-preserve-intermediate-values -extractrootsignature",
     kSlash},
    {kSetting, kAlone,
     "-spirv -Qunused-arguments -fdiagnostics-show-option -fno-diagnostics-show-option "
     "-ffinite-math-only -fno-finite-math-only -fdisable-loc-tracking -fnew-inlining-behavior "
     "-fvk-invert-y -fvk-use-dx-position-w -fvk-support-nonzero-base-instance "
     "-fvk-support-nonzero-base-vertex -fvk-use-gl-layout -fvk-use-dx-layout "
     "-fvk-use-scalar-layout -fvk-auto-shift-bindings -fspv-use-legacy-buffer-matrix-order "
     "-fspv-reflect -fspv-enable-maximal-reconvergence -fspv-use-vulkan-memory-model "
     "-fspv-use-unknown-image-format -fspv-use-emulated-heap -fspv-use-descriptor-heap "
     "-fspv-preserve-bindings -fspv-preserve-interface"},
    {kSetting, kJoined,
     "-W -fdiagnostics-format= -ferror-limit= -fconstexpr-depth= -fconstexpr-steps= "
     "-fvk-stage-io-order= -fspv-extension= -fspv-target-env= -fspv-entrypoint-name="},
    {kSetting, kNext, "-fspv-max-id"},
    {kSetting, kNextTwo,
     "-fvk-b-shift -fvk-t-shift -fvk-s-shift -fvk-u-shift -fvk-bind-globals "
     "-fvk-bind-resource-heap -fvk-bind-sampler-heap -fvk-bind-counter-heap"},
    {kSetting, kNextFour, "-fvk-bind-register -vkbr"},
    {kDebugInfo, kAlone, "-Zi -Zs -Zss -Qembed_debug -Qsource_in_debug_module -Qpdb_in_private",
     kSlash},
    {kDebugInfo, kJoined, "-fspv-debug="},
    {kLevel, kAlone, "-Od -O0 -O1 -O2 -O3", kSlash},
    {kOwnOutput, kAlone, "-fcgl -pack-optimized -pack_optimized", kSlash},
    {kOwnOutput, kAlone,
     "-fspv-flatten-resource-arrays -fspv-reduce-load-size -fspv-fix-func-call-arguments"},
    {kOwnOutput, kJoined, "-Oconfig="},
    {kDefine, kJoinedOrNext, "-D", kSlash},
    {kIncludeFolder, kJoinedOrNext, "-I", kSlash},
    {kDataFile, kJoinedOrNext, "-setrootsignature -setprivate -verifyrootsignature", kSlash},
    {kOutput, kJoinedOrNext, "-Fo", kSlash},
    {kSideOutput, kJoinedOrNext, "-Fh -Fc -Fd -Fe", kSlash},
    {kSideOutput, kNext, "-Fre -Frs -Fsh", kSlash},
    {kOtherAction, kAlone,
     "-P -M -MD -? -help --help --version -dumpbin -link -recompile -Odump -ast-dump", kSlash},
    {kOtherAction, kJoinedOrNext, "-MF -Fi", kSlash}};

// From Slang's command-line reference.
constexpr FlagGroup kSlangcFlags[] = {
    {kSetting, kNext,
     "-entry -stage -target -profile -capability -specialize -module-name -std -fp-mode "
     "-floating-point-mode -warnings-as-errors -warnings-disable -bindless-space-index "
     "-conformance -denorm-mode-fp16 -denorm-mode-fp32 -denorm-mode-fp64 -line-directive-mode "
     "-spirv-resource-heap-stride -spirv-sampler-heap-stride"},
    {kSetting, kAlone,
     "-matrix-layout-column-major -matrix-layout-row-major -restrictive-capability-check "
     "-ignore-capabilities -minimum-slang-optimization -disable-non-essential-validations "
     "-skip-spirv-validation -disable-short-circuit -unscoped-enum -preserve-params "
     "-default-image-format-unknown -disable-dynamic-dispatch -disable-specialization "
     "-force-glsl-scalar-layout -fvk-use-scalar-layout -fvk-use-dx-layout -fvk-use-gl-layout "
     "-fvk-invert-y -fvk-use-dx-position-w -fvk-use-entrypoint-name -fspv-reflect "
     "-enable-effect-annotations -emit-spirv-directly -emit-spirv-via-glsl "
     "-fvk-use-c-layout -msvc-style-bitfield-packing -spirv-unified-descriptor-heap-stride"},
    {kSetting, kJoined, "-W"},
    {kSetting, kNextTwo, "-fvk-b-shift -fvk-t-shift -fvk-s-shift -fvk-u-shift -fvk-bind-globals"},
    {kSetting, kAlone, "-g0"},
    {kInputSetting, kNext, "-lang"},
    {kDebugInfo, kAlone, "-g -g1 -g2 -g3"},
    {kLevel, kAlone, "-O -O0 -O1 -O2 -O3"},
    {kDefine, kJoinedOrNext, "-D"},
    {kIncludeFolder, kJoinedOrNext, "-I"},
    {kOutput, kNext, "-o"},
    {kSideOutput, kNext, "-reflection-json"},
    {kDepfile, kNext, "-depfile"},
    {kOtherAction, kAlone, "-E -h -help --help -v -version"}};

constexpr FlagGroup kGlslcFlags[] = {
    {kSetting, kAlone,
     "-c -w -Werror -fauto-bind-uniforms -fauto-map-locations -fauto-combined-image-sampler "
     "-fhlsl-16bit-types -fhlsl_functionality1 -fhlsl-functionality1 -fhlsl-iomap -fhlsl-offsets "
     "-finvert-y -fnan-clamp -fpreserve-bindings"},
    {kSetting, kJoined, "-std= --target-env= --target-spv= -mfmt= -flimit="},
    {kSetting, kStageAndNumbers,
     "-fcbuffer-binding-base -fimage-binding-base -fsampler-binding-base -fssbo-binding-base "
     "-ftexture-binding-base -fuav-binding-base -fubo-binding-base"},
    {kSetting, kStageAndBindings, "-fresource-set-binding"},
    {kInputSetting, kJoined, "-fshader-stage= -fentry-point="},
    {kInputSetting, kJoinedOrNext, "-x"},
    {kDebugInfo, kAlone, "-g"},
    {kLevel, kAlone, "-O -Os -O0"},
    {kOwnOutput, kAlone, "-S"},
    {kDefine, kJoined, "-D"},
    {kIncludeFolder, kJoinedOrNext, "-I"},
    {kDataFile, kNext, "-flimit-file"},
    {kOutput, kJoinedOrNext, "-o"},
    {kDepfileWanted, kAlone, "-MD"},
    {kDepfile, kNext, "-MF"},
    {kDepfileTarget, kNext, "-MT"},
    {kOtherAction, kAlone, "-E -M -MM -h --help --version --show-limits"}};

constexpr FlagGroup kGlslangFlags[] = {
    {kSetting, kAlone,
     "-V -V100 -D -R -C -d -g0 -l -r -s -t -w -x -fhlsl_functionality1 --quiet --relaxed-errors "
     "--suppress-warnings --auto-map-binding --auto-map-bindings --amb --auto-map-locations --aml "
     "--auto-sampled-textures --enhanced-msgs --error-column --flatten-uniform-array "
     "--flatten-uniform-arrays --fua --hlsl-dx-position-w --hlsl-dx9-compatible "
     "--hlsl-enable-16bit-types --hlsl-iomap --hlsl-iomapper --hlsl-iomapping --hlsl-offsets "
     "--invert-y --iy --keep-uncalled --ku --nan-clamp --no-storage-format --nsf --spirv-val "
     "--discard-is-terminate --relax-set-binding-limits --bindings-per-resource-type"},
    {kSetting, kNext,
     "-S -e --entry-point --source-entrypoint --sep --client --target-env --glsl-version "
     "--uniform-base --variable-name --vn"},
    {kSetting, kNextTwo, "--set-atomic-counter-block --sacb --set-block-backing --sbs"},
    {kSetting, kNextThree, "--set-default-uniform-block --sdub"},
    {kSetting, kStageAndNumbers,
     "--shift-image-binding --shift-image-bindings --sib --shift-sampler-binding "
     "--shift-sampler-bindings --ssb --shift-ssbo-binding --shift-ssbo-bindings --sbb "
     "--shift-texture-binding --shift-texture-bindings --stb --shift-uav-binding "
     "--shift-uav-bindings --suavb --shift-ubo-binding --shift-UBO-binding --shift-ubo-bindings "
     "--sub --shift-cbuffer-binding --shift-cbuffer-bindings --scb"},
    {kSetting, kStageAndBindings, "--resource-set-binding --resource-set-bindings --rsb"},
    {kDebugInfo, kAlone, "-g -gV -gVS"},
    {kLevel, kAlone, "-O -Os -Od"},
    {kOwnOutput, kAlone, "-G -G100 -H --spirv-dis --no-link"},
    {kDefine, kJoined, "-D"},
    {kDefine, kNext, "--D --define-macro"},
    {kUndefine, kJoined, "-U"},
    {kUndefine, kNext, "--U --undef-macro"},
    {kIncludeFolder, kJoined, "-I"},
    {kOutput, kNext, "-o"},
    {kDepfile, kNext, "--depfile"},
    {kOtherAction, kAlone, "-E -c -h --help -v --version -dumpversion -dumpfullversion"}};

}  // namespace

std::span<const FlagGroup> FlagsOf(Compiler compiler) {
  switch (compiler) {
    case Compiler::kDxc:
      return kDxcFlags;
    case Compiler::kSlangc:
      return kSlangcFlags;
    case Compiler::kGlslc:
      return kGlslcFlags;
    case Compiler::kGlslang:
      return kGlslangFlags;
  }
  return {};
}

}  // namespace shadercache::command
