//! The handles that a program holds, and the calls that it makes on them.

use std::ptr;

use nacre::ir::cache;
use nacre_c::driver::code::{NacreCode, nacre_shader_code};
use nacre_c::driver::compiler::*;
use nacre_c::driver::lowering::nacre_shader_lower;
use nacre_c::driver::parts::{NacreParts, nacre_shader_split};
use nacre_c::driver::shader::*;
use nacre_c::engine::*;
use nacre_c::reflection::{NacreReflection, nacre_reflect};
use nacre_c::source::NacreSource;
use nacre_c::storage::nacre_storage_destroy;
use nacre_fuzz::{Script, with_checksum};

use crate::arguments::{Arguments, zeroed};
use crate::results::{self, call, elements, take};
use crate::{lowering, rewrite, target};

const OPTIMIZE_FLAGS: u32 = NACRE_OPTIMIZE_SIZE | NACRE_OPTIMIZE_STRICT_FLOATS | NACRE_OPTIMIZE_DROP_UNUSED;
const LINK_FLAGS: u32 = NACRE_LINK_SHARE_UNIFORMS | NACRE_LINK_IN_PLACE;

struct Session {
    /// The script's modules, or what has been printed, stored or optimized since.
    modules: Vec<Vec<u8>>,
    compiler: *mut NacreCompiler,
    /// Those that a failed call has spoiled stay, since the library must refuse them.
    shaders: Vec<*mut NacreShader>,
}

pub fn play(script: Script) {
    let mend = |module: Vec<u8>| if cache::is_cache(&module) { with_checksum(&module) } else { module };
    let modules = script.modules.into_iter().map(mend).collect();
    let arguments = &mut Arguments::new(script.calls[0]);
    let mut session = Session { modules, compiler: target::compiler(arguments), shaders: Vec::new() };
    (0..session.modules.len()).for_each(|index| session.load(index, arguments));
    for &seed in script.calls[1..].iter().filter(|&&seed| seed != 0) {
        session.step(&mut Arguments::new(seed));
    }
    unsafe {
        // A compiler may go before its shaders.
        nacre_compiler_destroy(session.compiler);
        session.shaders.into_iter().for_each(|shader| nacre_shader_destroy(shader));
    }
}

impl Session {
    fn source(&self, arguments: &mut Arguments) -> *const NacreSource {
        let module = arguments.below(self.modules.len());
        let source = arguments.source(&self.modules[module]);
        arguments.pointer(source)
    }

    fn shader(&self, arguments: &mut Arguments) -> *mut NacreShader {
        let shader = arguments.pick(&self.shaders).copied().unwrap_or_default();
        arguments.or_null(shader)
    }

    fn hold(&mut self, has_worked: bool, shader: *mut NacreShader) {
        assert_eq!(has_worked, !shader.is_null());
        self.shaders.extend(has_worked.then_some(shader));
    }

    fn load(&mut self, module: usize, arguments: &mut Arguments) {
        let (source, mut shader) = (arguments.source(&self.modules[module]), ptr::null_mut());
        let has_worked =
            call(arguments, |error| unsafe { nacre_shader_load(self.compiler, &source, &mut shader, error) });
        self.hold(has_worked, shader);
    }

    fn optimize(&mut self, arguments: &mut Arguments) {
        let (source, flags, mut blob) =
            (self.source(arguments), arguments.flags(OPTIMIZE_FLAGS), ptr::null_mut());
        let place = arguments.or_null(&raw mut blob);
        if call(arguments, |error| unsafe { nacre_optimize(source, flags, place, error) }) {
            self.modules[0] = take(blob);
        }
    }

    fn link_modules(&mut self, arguments: &mut Arguments) {
        let sources = self.modules.iter().map(|module| arguments.source(module)).collect();
        let ((sources, count), flags) =
            (arguments.array(sources), arguments.flags(OPTIMIZE_FLAGS | LINK_FLAGS));
        let mut blobs = vec![ptr::null_mut(); count];
        let place = arguments.or_null(blobs.as_mut_ptr());
        if call(arguments, |error| unsafe { nacre_link(sources, count, flags, place, error) }) {
            self.modules = blobs.into_iter().map(take).collect();
        }
    }

    fn link_shaders(&self, arguments: &mut Arguments) {
        let mut shaders: Vec<_> = self.shaders.iter().copied().take(self.modules.len()).collect();
        if arguments.slips() {
            shaders.push(self.shader(arguments));
        }
        let ((shaders, count), flags) = (arguments.array(shaders), arguments.flags(LINK_FLAGS));
        call(arguments, |error| unsafe { nacre_shaders_link(shaders, count, flags, error) });
    }

    fn reflect(&self, arguments: &mut Arguments) {
        let mut reflection = NacreReflection { size: arguments.size::<NacreReflection>(), ..zeroed() };
        let (source, shader) = (self.source(arguments), self.shader(arguments));
        let (place, of_source) = (arguments.or_null(&raw mut reflection), arguments.one_in(3));
        call(arguments, |error| unsafe {
            if of_source {
                nacre_reflect(source, place, error)
            } else {
                nacre_shader_reflect(shader, place, error)
            }
        });
        results::reflection(&reflection);
        unsafe { nacre_storage_destroy(reflection.storage) };
    }

    fn read_code(shader: *mut NacreShader, arguments: &mut Arguments) {
        let mut code = NacreCode { size: arguments.size::<NacreCode>(), ..zeroed() };
        let (function, place) = (arguments.usually([0, 0, 0, 1, 2]), arguments.or_null(&raw mut code));
        call(arguments, |error| unsafe { nacre_shader_code(shader, function, place, error) });
        results::code(&code);
        unsafe { nacre_storage_destroy(code.storage) };
    }

    fn split(&mut self, shader: *mut NacreShader, arguments: &mut Arguments) {
        let mut parts = NacreParts { size: arguments.size::<NacreParts>(), ..zeroed() };
        let place = arguments.or_null(&raw mut parts);
        call(arguments, |error| unsafe { nacre_shader_split(shader, place, error) });
        self.shaders.extend(elements(parts.shaders, parts.shader_count));
        unsafe { nacre_storage_destroy(parts.storage) };
    }

    fn store_and_load(&mut self, shader: *mut NacreShader, arguments: &mut Arguments) {
        let (write, mut blob) = (arguments.among([nacre_shader_print, nacre_shader_store]), ptr::null_mut());
        if call(arguments, |error| unsafe { write(shader, &mut blob, error) }) {
            self.modules[0] = take(blob);
            self.load(0, arguments);
        }
    }

    fn run(shader: *mut NacreShader, arguments: &mut Arguments) {
        let name = |_| if arguments.one_in(4) { "optimize" } else { arguments.pass_name() };
        let names = [(); 4].map(name)[..1 + arguments.below(4)].join(",");
        let names = arguments.text(&names);
        call(arguments, |error| unsafe { nacre_shader_run(shader, names, error) });
    }

    /// No call may leave IR that the next would be entitled to panic on.
    fn check(shader: *mut NacreShader, arguments: &mut Arguments) {
        let mut blob = ptr::null_mut();
        if !call(arguments, |error| unsafe { nacre_shader_store(shader, &mut blob, error) }) {
            return;
        }
        // The driver's own operations are not known here.
        let stored = take(blob);
        if !stored.windows(7).any(|window| window == b"driver.")
            && !stored.windows(3).any(|window| window == b"a.b")
            && let Err(error) = cache::read(&stored)
        {
            panic!("a stored shader does not load: {error}");
        }
    }

    fn step(&mut self, arguments: &mut Arguments) {
        let shader = self.shader(arguments);
        match arguments.below(24) {
            0 => self.optimize(arguments),
            1 => self.link_modules(arguments),
            2 | 3 => self.link_shaders(arguments),
            4 => self.reflect(arguments),
            5 => Self::read_code(shader, arguments),
            6 => self.split(shader, arguments),
            7 => self.store_and_load(shader, arguments),
            8..12 => Self::run(shader, arguments),
            12..16 => {
                let pass = rewrite::pass(arguments);
                let pass = arguments.pointer(pass);
                call(arguments, |error| unsafe { nacre_shader_rewrite(shader, pass, error) });
            }
            16..21 => {
                let lowering = lowering::lowering(arguments);
                let lowering = if arguments.one_in(4) { ptr::null() } else { arguments.pointer(lowering) };
                call(arguments, |error| unsafe { nacre_shader_lower(shader, lowering, error) });
                Self::read_code(shader, arguments);
            }
            21 => {
                let values = arguments.specialization();
                let values = arguments.pointer(values);
                call(arguments, |error| unsafe { nacre_shader_specialize(shader, values, error) });
            }
            22 => {
                let mut copy = ptr::null_mut();
                let has_worked =
                    call(arguments, |error| unsafe { nacre_shader_clone(shader, &mut copy, error) });
                self.hold(has_worked, copy);
            }
            // It takes milliseconds.
            _ if arguments.one_in(16) => {
                let mut key = [0; NACRE_KEY_SIZE];
                let place = arguments.or_null(key.as_mut_ptr());
                call(arguments, |error| unsafe { nacre_compiler_key(self.compiler, place, error) });
            }
            _ => {
                unsafe { nacre_compiler_destroy(self.compiler) };
                self.compiler = target::compiler(arguments);
                self.load(0, arguments);
            }
        }
        Self::check(shader, arguments);
    }
}
