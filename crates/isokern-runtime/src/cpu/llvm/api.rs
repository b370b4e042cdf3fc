//! LLVM's C API, loaded at run time, as far as turning text into an object file needs it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Once;

use isokern_codegen::cpu::{Architecture, Target};
use libloading::Library;

use crate::system::libraries;

type Ref = *mut c_void;
type Text = *const c_char;
type Message = *mut *mut c_char;

macro_rules! api {
    ($($name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        #[expect(non_snake_case, reason = "LLVM's own names")]
        struct Api {
            $($name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl Api {
            fn find(library: &Library) -> Result<Self, String> {
                Ok(Self {$(
                    // SAFETY: the signatures are those of `llvm-c`, the same since LLVM 15.
                    $name: *unsafe { library.get(stringify!($name).as_bytes()) }
                        .map_err(|_| concat!("it lacks ", stringify!($name)))?,
                )*})
            }
        }
    };
}

api! {
    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> *mut c_char;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, Message) -> c_int;
    LLVMVerifyModule(Ref, c_int, Message) -> c_int;
    LLVMGetTargetFromTriple(Text, *mut Ref, Message) -> c_int;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    LLVMDisposeTargetMachine(Ref);
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMSetModuleDataLayout(Ref, Ref);
    LLVMDisposeTargetData(Ref);
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> *mut c_char;
    LLVMDisposeErrorMessage(*mut c_char);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, Message, *mut Ref) -> c_int;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);
    LLVMDisposeMessage(*mut c_char);
}

// The enumerators that we pass.
const RETURN_STATUS: c_int = 2;
const CODEGEN_DEFAULT: c_int = 2;
const RELOC_PIC: c_int = 2;
const CODE_MODEL_SMALL: c_int = 3;
const SEVERITY_ERROR: c_int = 0;

/// An `LLVMCodeGenFileType`.
#[derive(Clone, Copy)]
pub(in crate::cpu) enum Output {
    Assembly = 0,
    Object = 1,
}

/// LLVM's name for an architecture.
pub(super) fn backend_name(architecture: Architecture) -> &'static str {
    match architecture {
        Architecture::X86_64 => "X86",
        Architecture::Aarch64 => "AArch64",
    }
}

/// LLVM's code generator for one architecture. A library may be built without it.
struct Backend {
    steps: [unsafe extern "C" fn(); 3],
    started: Once,
}

impl Backend {
    /// Only enters it in LLVM's list, which no thread may be reading meanwhile.
    fn list(library: &Library, architecture: Architecture) -> Result<Self, String> {
        let find = |part| {
            let name = format!("LLVMInitialize{}{part}", backend_name(architecture));
            // SAFETY: these functions take and give nothing.
            let function = unsafe { library.get::<unsafe extern "C" fn()>(name.as_bytes()) };
            function.map(|function| *function).map_err(|_| format!("this LLVM lacks {name}"))
        };
        let steps = [find("Target")?, find("TargetMC")?, find("AsmPrinter")?];
        let list = find("TargetInfo")?;
        // SAFETY: it may be called again if another user of LLVM has.
        unsafe { list() };
        Ok(Self { steps, started: Once::new() })
    }

    /// Put off, since only the making of a module needs another architecture than the host's.
    fn start(&self) {
        // SAFETY: they fill in this back end's own entry, and may be called again.
        self.started.call_once(|| self.steps.iter().for_each(|step| unsafe { step() }));
    }
}

pub(in crate::cpu) struct Llvm {
    api: Api,
    x86_64: Result<Backend, String>,
    aarch64: Result<Backend, String>,
}

impl Llvm {
    /// Its symbols stay private, since Mesa and PoCL bring LLVMs of their own.
    pub(super) fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: loading runs the library's constructors, and LLVM's only set up its own state.
        let library = unsafe { Library::new(path) }.map_err(|error| error.to_string())?;
        // Unloading would run its destructors.
        let library = std::mem::ManuallyDrop::new(library);
        let api = Api::find(&library)?;
        // SAFETY: the function was found in this library, which is never unloaded.
        unsafe { libraries::forget_later_destructors(path, api.LLVMContextCreate as _) };
        let [x86_64, aarch64] =
            [Architecture::X86_64, Architecture::Aarch64].map(|it| Backend::list(&library, it));
        let llvm = Self { api, x86_64, aarch64 };
        if let Some(host) = crate::cpu::processor::ARCHITECTURE {
            llvm.start(host)?;
        }
        Ok(llvm)
    }

    fn start(&self, architecture: Architecture) -> Result<(), String> {
        let backend = match architecture {
            Architecture::X86_64 => &self.x86_64,
            Architecture::Aarch64 => &self.aarch64,
        };
        backend.as_ref().map(Backend::start).map_err(String::clone)
    }

    /// Each call has a context of its own, so threads may compile at once.
    pub fn compile(
        &self,
        text: &str,
        passes: &str,
        target: Target,
        output: Output,
    ) -> Result<Vec<u8>, String> {
        self.start(target.architecture())?;
        let api = &self.api;
        let [triple, cpu, passes] = [target.triple(), target.cpu(), passes]
            .map(|text| CString::new(text).expect("our own text has no NUL"));
        let mut diagnostics = Diagnostics { api, errors: String::new() };
        let (mut backend, mut module, mut object) = (null_mut(), null_mut(), null_mut());
        // SAFETY: each call is given what `llvm-c` asks for. The parser takes over its buffer, the
        // context owns the module, and `diagnostics` outlives the context.
        let object = unsafe {
            api.check(|error| (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut backend, error))?;
            let [triple, cpu, features] = [&*triple, &*cpu, c""].map(CStr::as_ptr);
            let machine = (api.LLVMCreateTargetMachine)(
                backend,
                triple,
                cpu,
                features,
                CODEGEN_DEFAULT,
                RELOC_PIC,
                CODE_MODEL_SMALL,
            );
            let machine = Owned(machine, api.LLVMDisposeTargetMachine);
            let context = Owned((api.LLVMContextCreate)(), api.LLVMContextDispose);
            // The default handler ends the process.
            (api.LLVMContextSetDiagnosticHandler)(
                context.0,
                diagnose,
                (&raw mut diagnostics).cast(),
            );

            let copy = api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
            let source = copy(text.as_ptr().cast(), text.len(), c"kernel".as_ptr());
            api.check(|error| (api.LLVMParseIRInContext)(context.0, source, &mut module, error))?;
            api.check(|error| (api.LLVMVerifyModule)(module, RETURN_STATUS, error))?;
            let layout =
                Owned((api.LLVMCreateTargetDataLayout)(machine.0), api.LLVMDisposeTargetData);
            (api.LLVMSetModuleDataLayout)(module, layout.0);

            let options = (api.LLVMCreatePassBuilderOptions)();
            let options = Owned(options, api.LLVMDisposePassBuilderOptions);
            let error = (api.LLVMRunPasses)(module, passes.as_ptr(), machine.0, options.0);
            if !error.is_null() {
                return Err(take((api.LLVMGetErrorMessage)(error), api.LLVMDisposeErrorMessage));
            }

            let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
            api.check(|error| emit(machine.0, module, output as c_int, error, &mut object))?;
            let object = Owned(object, api.LLVMDisposeMemoryBuffer);
            let (start, size) =
                ((api.LLVMGetBufferStart)(object.0), (api.LLVMGetBufferSize)(object.0));
            std::slice::from_raw_parts(start, size).to_vec()
        };
        if diagnostics.errors.is_empty() { Ok(object) } else { Err(diagnostics.errors) }
    }
}

impl Api {
    /// Makes a call that returns zero on success, and may leave a message either way.
    unsafe fn check(&self, call: impl FnOnce(Message) -> c_int) -> Result<(), String> {
        let mut message = null_mut();
        let failed = call(&mut message) != 0;
        // SAFETY: the message is null or ours to free.
        let message = unsafe { take(message, self.LLVMDisposeMessage) };
        if failed { Err(format!("LLVM refused the generated code: {message}")) } else { Ok(()) }
    }
}

/// Copies and frees a string that may be null.
unsafe fn take(text: *mut c_char, dispose: unsafe extern "C" fn(*mut c_char)) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller passes a C string, and the function that frees it.
    unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        dispose(text);
        copy
    }
}

/// An object of LLVM's, with the function that frees it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it was made together with its own function, and is not used again.
        unsafe { (self.1)(self.0) }
    }
}

struct Diagnostics<'a> {
    api: &'a Api,
    errors: String,
}

unsafe extern "C" fn diagnose(info: Ref, diagnostics: Ref) {
    // SAFETY: LLVM passes back what `compile` gave it, on the same thread, with a live diagnostic.
    unsafe {
        let Diagnostics { api, errors } = &mut *diagnostics.cast();
        if (api.LLVMGetDiagInfoSeverity)(info) == SEVERITY_ERROR {
            *errors += &take((api.LLVMGetDiagInfoDescription)(info), api.LLVMDisposeMessage);
        }
    }
}
