//! LLVM's C API, loaded at run time, as far as turning text into an object file needs it.

mod find;

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

use isokern_codegen::cpu::Target;
use libloading::Library;

use crate::settings::{self, LlvmSetting};
use find::{Candidate, OLDEST};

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
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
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
const OBJECT_FILE: c_int = 1;
const SEVERITY_ERROR: c_int = 0;

pub(super) struct Llvm {
    api: Api,
    version: u32,
}

impl Llvm {
    /// Loads it once, and for good.
    pub fn get() -> Result<&'static Llvm, String> {
        static LLVM: OnceLock<Result<Llvm, String>> = OnceLock::new();
        LLVM.get_or_init(Self::search).as_ref().map_err(String::clone)
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    fn search() -> Result<Self, String> {
        let advice = format!("a shared LLVM library, version {OLDEST} or later");
        match settings::llvm() {
            LlvmSetting::Search => {}
            LlvmSetting::Off => {
                return Err(format!("ISOKERN_LLVM is `off`; unset it, or name {advice}"));
            }
            LlvmSetting::Path(path) => {
                let refused = |reason| format!("ISOKERN_LLVM={path:?} is not {advice}: {reason}");
                return open(&path).and_then(Self::new).map_err(refused);
            }
        }
        let mut reasons = String::new();
        for candidate in find::candidates() {
            let (Candidate::Named(path) | Candidate::Guessed(path)) = &candidate;
            match open(path) {
                Err(_) if matches!(candidate, Candidate::Guessed(_)) => {}
                library => match library.and_then(Self::new) {
                    Ok(llvm) => return Ok(llvm),
                    Err(reason) => {
                        reasons += &format!("{} was rejected ({reason}); ", path.display())
                    }
                },
            }
        }
        Err(format!(
            "{reasons}no usable LLVM is in the Rust toolchain {:?} or on the system's library \
             path; install {advice} (on Debian, `apt install libllvm19`), or name one in \
             ISOKERN_LLVM",
            find::sysroot()
        ))
    }

    fn new(library: Library) -> Result<Self, String> {
        // Unloading would run its destructors.
        let library: &Library = Box::leak(Box::new(library));
        let api = Api::find(library)?;
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        let [mut version, mut minor, mut patch] = [OLDEST, 0, 0];
        // SAFETY: the signature is that of `llvm-c`. The second symbol, new in 15, is not called.
        unsafe {
            match library.get::<GetVersion>(b"LLVMGetVersion") {
                Ok(get) => get(&mut version, &mut minor, &mut patch),
                Err(_) if library.get::<Ref>(b"LLVMPointerTypeInContext").is_ok() => {}
                Err(_) => return Err(format!("it is older than LLVM {OLDEST}")),
            }
        }
        // SAFETY: they take nothing, and may be called again if another user of LLVM has.
        unsafe {
            (api.LLVMInitializeX86TargetInfo)();
            (api.LLVMInitializeX86Target)();
            (api.LLVMInitializeX86TargetMC)();
            (api.LLVMInitializeX86AsmPrinter)();
        }
        Ok(Self { api, version })
    }

    /// Each call has a context of its own, so threads may compile at once.
    pub fn compile(&self, text: &str, passes: &str, target: Target) -> Result<Vec<u8>, String> {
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
            api.check(|error| emit(machine.0, module, OBJECT_FILE, error, &mut object))?;
            let object = Owned(object, api.LLVMDisposeMemoryBuffer);
            let (start, size) =
                ((api.LLVMGetBufferStart)(object.0), (api.LLVMGetBufferSize)(object.0));
            std::slice::from_raw_parts(start, size).to_vec()
        };
        if diagnostics.errors.is_empty() { Ok(object) } else { Err(diagnostics.errors) }
    }
}

/// Its symbols stay private, since Mesa and PoCL bring LLVMs of their own.
fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: loading runs the library's constructors, and LLVM's only set up its own state.
    unsafe { Library::new(path) }.map_err(|error| error.to_string())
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
