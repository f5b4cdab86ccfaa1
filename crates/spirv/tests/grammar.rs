//! The tables answer by name and by number.

use nacre_spirv::*;

#[test]
fn every_name_and_number_finds_its_row() {
    for info in Op::all() {
        assert_eq!(info.op().name(), Some(info.name()));
        for name in info.aliases().iter().chain([&info.name()]) {
            assert_eq!(Op::from_name(name), Some(info.op()), "{name}");
        }
    }
    for kind in OperandKind::ALL {
        for row in kind.enumerants() {
            assert_eq!(kind.enumerant(row.value()).map(Enumerant::name), Some(row.name()));
            for name in row.aliases().iter().chain([&row.name()]) {
                assert_eq!(kind.enumerant_named(name).map(Enumerant::value), Some(row.value()), "{name}");
            }
        }
    }
    assert!(Extension::all().all(|extension| Extension::from_name(extension.name()) == Some(extension)));
}

#[test]
fn known_rows() {
    let store = Op::Store.info().unwrap();
    assert_eq!((Op::Store.0, store.has_result(), store.min_word_count()), (62, false, 3));
    assert_eq!(Op::from_name("OpTypeRayQueryProvisionalKHR"), Some(Op::TypeRayQueryKHR));
    assert_eq!(Op::from_name("OpFunctionPointerINTEL"), Some(Op(5600)));
    assert_eq!(Op::AtomicCompareExchangeWeak.info().unwrap().last_version(), Some(Version::V1_3));
    assert_eq!(Dim::from_name("2D"), Some(Dim::Dim2D));
    assert_eq!((GlslStd450::Sin.0, OpenClStd::acos.0), (13, 0));
    assert_eq!(
        ExtendedSet::from_import_name("NonSemantic.Shader.DebugInfo.100"),
        Some(ExtendedSet::ShaderDebugInfo)
    );
}

#[test]
fn unknown_numbers_can_be_shown() {
    assert_eq!(format!("{} {}", Op(65535), BuiltIn(77)), "Op(65535) BuiltIn(77)");
    assert_eq!((ImageOperands::Lod | ImageOperands(1 << 31)).to_string(), "Lod|0x80000000");
    assert!(!CapabilitySet::new().insert(Capability(u32::MAX)));
}

#[test]
fn capabilities_are_closed_under_implication() {
    let set: CapabilitySet = [Capability::GeometryStreams].into_iter().collect();
    let expected =
        [Capability::Matrix, Capability::Shader, Capability::Geometry, Capability::GeometryStreams];
    assert_eq!(set.iter().collect::<Vec<_>>(), expected);
}

#[test]
fn an_extension_stands_in_for_a_version() {
    let demote = Op::DemoteToHelperInvocation.info().unwrap().requirements();
    let capability = Capability::DemoteToHelperInvocation.info().unwrap().requirements();
    let mut features = Features::new(Version::V1_3);
    assert_eq!(
        features.check(demote).unwrap_err().to_string(),
        "needs the capability DemoteToHelperInvocation"
    );
    assert_eq!(
        features.check(capability).unwrap_err().to_string(),
        "needs SPIR-V 1.6 or the extension SPV_EXT_demote_to_helper_invocation"
    );
    features.capabilities.insert(Capability::DemoteToHelperInvocation);
    assert!(features.check(demote).is_err());
    features.extensions.insert(Extension::SPV_EXT_demote_to_helper_invocation);
    assert_eq!((features.check(demote), features.check(capability)), (Ok(()), Ok(())));

    let buffer_block = Decoration::BufferBlock.info().unwrap().requirements();
    features.version = Version::V1_4;
    assert_eq!(features.check(buffer_block), Err(Missing::Removed(Version::V1_3)));
}

#[test]
fn what_an_extension_enables() {
    let name = |enabled| match enabled {
        Enabled::Instruction(info) => info.name(),
        Enabled::Enumerant(_, row) | Enabled::ExtendedInstruction(_, row) => row.name(),
        _ => unreachable!(),
    };
    let names: Vec<_> = Extension::SPV_KHR_shader_clock.enables().into_iter().map(name).collect();
    assert_eq!(names, ["OpReadClockKHR", "ShaderClockKHR"]);
}
