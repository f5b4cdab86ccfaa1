use nacre_interp::{ErrorKind, Host, Interpreter, Port, Request, Resource};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{Operation, TextureKind, TextureOperand};

use crate::{bytes, parse, run, words};

fn outputs(interpreter: &Interpreter<'_>) -> Vec<(Port, Vec<Option<u32>>)> {
    interpreter.outputs().map(|(port, words)| (port, words.to_vec())).collect()
}

#[test]
fn variables_and_lowered_code_agree_on_ports() {
    let with_variables = parse(
        "struct $Vertex [Block] { position: f32x4 [BuiltIn Position]; size: f32 [BuiltIn PointSize] }
        var @pairs: input array<u32x2, 2> [Location 1, Component 2]
        var @id: input u32 [BuiltIn VertexIndex]
        var @wide: output u64x3 [Location 0]
        var @vertex: output $Vertex
        entry vertex @main
        fn @main() {
          %p = element @pairs, 1; %pair = load %p; %wide = u2u64 %pair.yxx; store @wide, %wide
          %id = load @id; %size = member @vertex, size; store %size, %id
        }",
    );
    let lowered = parse(
        "entry vertex @main
        fn @main() {
          %pair: 32x2 = load_input 1 [location=1, component=2]; %wide = u2u64 %pair.yxx; store_output %wide, 0
          %id: 32 = load_system_value [built_in=VertexIndex]; store_built_in_output %id, 0 [built_in=PointSize]
        }",
    );
    for module in [with_variables, lowered] {
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_input(Port::Location(2), &[1, 2, 3, 4]);
        interpreter.set_input(Port::BuiltIn(BuiltIn::VertexIndex), &[7]);
        interpreter.dispatch([1, 1, 1]).unwrap();
        let expected = [
            (Port::Location(0), [4, 0, 3, 0].map(Some).to_vec()),
            (Port::Location(1), vec![Some(3), Some(0)]),
            (Port::BuiltIn(BuiltIn::PointSize), vec![Some(7)]),
        ];
        assert_eq!(outputs(&interpreter), expected);
    }
}

/// An image of one texel, which remembers who sampled it.
#[derive(Default)]
struct Texel {
    value: u64,
    sampled: Option<(Resource, Resource)>,
}

impl Host for Texel {
    fn execute(&mut self, request: &Request<'_>, result: &mut [u64]) -> bool {
        let Operation::Texture(texture) = request.operation() else { return false };
        match texture.kind() {
            TextureKind::Write => self.value = request.texture_operand(TextureOperand::Texel).unwrap()[0],
            TextureKind::Read => result[0] = self.value,
            _ => {
                self.sampled = request.image().zip(request.sampler());
                result[..2].copy_from_slice(request.texture_operand(TextureOperand::Coordinate).unwrap());
            }
        }
        true
    }
}

#[test]
fn the_host_is_asked_for_texels() {
    let module = parse(
        "var @images: resource array<image<f32, 2D>, 4> [Binding 1, DescriptorSet 2]
        var @sampler: resource sampler [Binding 3]
        var @counters: resource image<u32, 2D, storage, format R32ui> [Binding 4]
        var @color: output f32x4 [Location 0]
        entry fragment @main
        fn @main() {
          %p = element @images, 3; %image = load %p; %sampler = load @sampler
          %both: sampled<image<f32, 2D>> = combine %image, %sampler
          %texel: 32x4 = texture sample image: %both, coordinate: (0x5, 0x6)
          %counter: ptr<image, u32> = texel_pointer @counters, (0, 0), 0
          %old: 32 = atomic %counter, 2 [operation=iadd]
          %slope: 32 = ddx %old
          %color = vec4 %texel.x, %texel.y, %old, %slope; store @color, %color
        }",
    );
    assert_eq!(run(&module, &[]).unwrap_err().kind(), ErrorKind::Unsupported);
    let (mut interpreter, mut host) =
        (Interpreter::new(&module, 0).unwrap(), Texel { value: 40, sampled: None });
    interpreter.dispatch_with([1, 1, 1], &mut host).unwrap();
    assert_eq!(outputs(&interpreter), [(Port::Location(0), [5, 6, 40, 0].map(Some).to_vec())]);
    let bound = |set, binding, element| Resource::Bound { set, binding, element };
    assert_eq!((host.value, host.sampled), (42, Some((bound(2, 1, 3), bound(0, 3, 0)))));
}

#[test]
fn a_discarded_fragment_has_no_further_effects() {
    for discard in ["demote", "terminate; unreachable"] {
        let module = parse(&format!(
            "var @word: storage u32 [Binding 0]; var @color: output f32 [Location 0]
            entry fragment @main
            fn @discard() {{ {discard} }}
            fn @main() {{ store @color, 1.0; store @word, 1; call @discard; store @word, 2 }}"
        ));
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, bytes(&[0]));
        interpreter.dispatch([1, 1, 1]).unwrap();
        assert!(interpreter.discarded() && outputs(&interpreter).is_empty());
        assert_eq!(words(&interpreter, 0), [1]);
    }
}
