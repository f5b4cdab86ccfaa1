//! A driver's own lowering of ray queries, on the public API alone. Traversal is the driver's: this one's scene
//! is a list of walls across the z axis, in a buffer.

use nacre::interp::Interpreter;
use nacre::ir::{
    AddressSpace, Build, Builder, Edit, Instruction, Intrinsic, Module, Operation, Pass, PassContext,
    PassError, Scalar, Source, Target, TypeKind, Value, Variable, VariableData, rewrite,
};
use nacre::{Pipeline, Place};

use crate::{count, run, shader};

/// The words of a query's state.
#[derive(Clone, Copy)]
enum Field {
    Origin,
    Direction,
    Near,
    /// The distance of the committed hit, or else of the ray's end.
    Far,
    /// The next wall to try.
    Next,
    CandidateDistance,
    /// One more than the wall of the committed hit, or 0.
    Committed,
}

const FIELDS: u32 = Field::Committed as u32 + 1;
const WALLS: i64 = 4;

struct LowerQueries;

struct Query<'a, 'b> {
    builder: &'a mut Builder<'b>,
    state: Value,
}

impl Query<'_, '_> {
    fn get(&mut self, field: Field) -> Source {
        let pointer = self.builder.part(self.state, field as u32);
        self.builder.load(pointer).into()
    }

    fn set(&mut self, field: Field, value: impl Into<Source>) {
        let pointer = self.builder.part(self.state, field as u32);
        self.builder.store(pointer, value);
    }

    /// Goes on to the next wall that the ray meets before its committed hit.
    fn proceed(&mut self, walls: Variable) -> Source {
        let [one, all] = [1, WALLS].map(|number| self.builder.integer(32, number));
        let search = self.builder.open_loop();
        let index = self.get(Field::Next);
        let is_left = self.builder.ult(index, all);
        self.builder.open_if(is_left);
        self.builder.open_else();
        self.builder.break_from(search);
        self.builder.close();
        let (next, walls) = (self.builder.iadd(index, one), self.builder.variable(walls));
        self.set(Field::Next, next);
        let [origin, direction, near, far] =
            [Field::Origin, Field::Direction, Field::Near, Field::Far].map(|it| self.get(it));
        let wall = self.builder.element(walls, index);
        let depth = self.builder.load(wall);
        let gap = self.builder.fsub(depth, origin);
        let distance = self.builder.fdiv(gap, direction);
        self.set(Field::CandidateDistance, distance);
        let (is_past, is_before) = (self.builder.fge(distance, near), self.builder.flt(distance, far));
        let is_hit = self.builder.iand(is_past, is_before);
        self.builder.open_if(is_hit);
        self.builder.break_from(search);
        self.builder.close();
        self.builder.close();
        is_left
    }

    fn lower(&mut self, intrinsic: Intrinsic, operands: &[Source], walls: Variable) -> Edit {
        let [zero, one] = [0, 1].map(|number| self.builder.integer(32, number));
        let is_committed =
            operands.get(1).is_some_and(|&it| self.builder.body().constant_splat(it) == Some(1));
        let writes = match intrinsic {
            Intrinsic::QUERY_INITIALIZE => vec![
                (Field::Origin, operands[4].lane(2)),
                (Field::Near, operands[5]),
                (Field::Direction, operands[6].lane(2)),
                (Field::Far, operands[7]),
                (Field::Next, zero.into()),
                (Field::Committed, zero.into()),
            ],
            Intrinsic::QUERY_CONFIRM => vec![
                (Field::Far, self.get(Field::CandidateDistance)),
                (Field::Committed, self.get(Field::Next)),
            ],
            Intrinsic::QUERY_PROCEED => return self.proceed(walls).into(),
            Intrinsic::QUERY_DISTANCE => {
                return self.get(if is_committed { Field::Far } else { Field::CandidateDistance }).into();
            }
            Intrinsic::QUERY_PRIMITIVE => {
                let after = self.get(if is_committed { Field::Committed } else { Field::Next });
                return self.builder.isub(after, one).into();
            }
            Intrinsic::QUERY_TYPE if is_committed => {
                let after = self.get(Field::Committed);
                return self.builder.umin(after, one).into();
            }
            _ => return Edit::Keep,
        };
        writes.into_iter().for_each(|(field, value)| self.set(field, value));
        Edit::Remove
    }
}

impl Pass for LowerQueries {
    fn name(&self) -> &'static str {
        "lower-queries"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        let globals = module.globals_mut();
        let walls = globals
            .variables()
            .find(|it| it.1.name.as_deref() == Some("walls"))
            .expect("the driver's buffer")
            .0;
        let word = globals.types_mut().vector(Scalar::U32, 1);
        let ty = globals.types_mut().add(TypeKind::Array {
            element: word,
            length: Some(FIELDS),
            stride: Default::default(),
        });
        let queries: Vec<Variable> = globals
            .variables()
            .filter(|it| globals.types()[it.1.ty] == TypeKind::RayQuery)
            .map(|it| it.0)
            .collect();
        let states: Vec<_> = queries
            .into_iter()
            .map(|query| (query, globals.add_variable(VariableData::new(AddressSpace::Private, ty))))
            .collect();
        let state_of = |body: &nacre::ir::Body, instruction: &Instruction<'_>| {
            let first = body.operation(instruction.operands.first()?.value);
            states.iter().find(|it| first == Operation::Variable(it.0)).map(|it| it.1)
        };
        Ok(rewrite(
            module,
            |body, instruction| state_of(body, instruction).is_some(),
            |builder, instruction| match (instruction.operation, state_of(builder.body(), &instruction)) {
                (Operation::Intrinsic(intrinsic), Some(state)) => {
                    let state = builder.variable(state);
                    Query { builder, state }.lower(intrinsic, instruction.operands, walls)
                }
                _ => Edit::Keep,
            },
        ))
    }
}

#[test]
fn a_driver_lowers_ray_queries() {
    // It looks along z from a given depth, through every wall but the one with index 2.
    let mut source = shader(
        "var @scene: resource acceleration_structure [Binding 0]
        var @walls: storage array<f32, 4, stride 4> [Binding 1]
        var @data: storage u32x3 [Binding 2]
        var @query: private ray_query
        entry compute @main (@walls) [LocalSize 1 1 1]
        fn @main() {
          %scene = load @scene; %given = load @data; %origin = vec3 0.0, 0.0, %given.x
          query_initialize @query, %scene, 0, 255, %origin, 0.0, (0.0, 0.0, 2.0), 100.0
          loop {
            %more: 1 = query_proceed @query
            if %more { } else { break }
            %wall: 32 = query_primitive @query, 0; %is_solid = ine %wall, 2
            if %is_solid { query_confirm @query }
          }
          %type: 32 = query_type @query, 1; %distance: 32 = query_distance @query, 1; %hit: 32 = query_primitive @query, 1
          %result = vec3 %type, %distance, %hit; store @data, %result
        }",
    );
    let mut pipeline = Pipeline::for_target(Target::minimal());
    // After the first run of the optimizer, which inlines.
    pipeline.insert(Place::After("optimize", nacre::Occurrence::First), LowerQueries).unwrap();
    pipeline.set_validation(true).run(&mut source).unwrap();
    assert_eq!(count(&source, "query_"), 0);

    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    for (depth, kind, distance, wall) in
        [(0.0f32, 1, 2.5f32, 1), (6.0, 1, 0.5, 3), (8.0, 1, 0.5, 0), (10.0, 0, 100.0, u32::MAX)]
    {
        let done = run(&source, |interpreter: &mut Interpreter<'_>| {
            interpreter.set_buffer(0, 1, bytes(&[9.0f32, 5.0, 1.0, 7.0].map(f32::to_bits)));
            interpreter.set_buffer(0, 2, bytes(&[depth.to_bits(), 0, 0]));
        });
        assert_eq!(done.buffer(0, 2).unwrap(), bytes(&[kind, distance.to_bits(), wall]), "from {depth}");
    }
}
