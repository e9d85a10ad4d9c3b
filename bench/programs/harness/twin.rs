//! Makes a Rust function the twin of a program's own. rust.h is the other side.

#[cfg(real = "double")]
pub type Real = f64;
#[cfg(real = "float")]
pub type Real = f32;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Argument {
    values: *const Real,
    shadow: *mut Real,
    count: usize,
}

#[allow(dead_code)]
impl Argument {
    pub fn count(self) -> usize {
        self.count
    }
    pub fn number(self) -> Real {
        self.values()[0]
    }
    pub fn values(self) -> &'static [Real] {
        unsafe { std::slice::from_raw_parts(self.values, self.count) }
    }
    pub fn shadow(self) -> &'static mut [Real] {
        unsafe { std::slice::from_raw_parts_mut(self.shadow, self.count) }
    }
}

/// Takes the names of all arguments, then those of the parameters, and then the call. In that, a
/// parameter is a slice, and anything else an [`Argument`].
macro_rules! twin {
    ($all:tt, [$($parameter:ident),*], $call:expr) => {
        twin!(@ $all [$($parameter)*] [$($parameter)*] [] [] $call);
    };
    (@ $all:tt $parameters:tt [$next:ident $($rest:ident)*] [$($reverse:tt)*] [$($forward:tt)*] $call:expr) => {
        twin!(@ $all $parameters [$($rest)*] [$($reverse)* Duplicated,] [$($forward)* Dual,] $call);
    };
    (@ [$($name:ident),*] [$($parameter:ident)*] [] [$($reverse:tt)*] [$($forward:tt)*] $call:expr) => {
        type Arguments = [twin::Argument; [$(stringify!($name)),*].len()];

        #[cfg_attr(kind = "gradient", llgrad_api::autodiff_reverse(derivative, Const, $($reverse)* ActiveOnly))]
        #[cfg_attr(kind = "value", llgrad_api::autodiff_reverse(derivative, Const, $($reverse)* Active))]
        #[cfg_attr(kind = "forward", llgrad_api::autodiff_forward(derivative, Const, $($forward)* DualOnly))]
        #[allow(unused_variables)]
        fn function(arguments: Arguments, $($parameter: &[Real]),*) -> Real {
            let parameters = ($($parameter,)*);
            let [$($name),*] = arguments;
            let ($($parameter,)*) = parameters;
            $call
        }

        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        extern "C" fn rust_function(arguments @ &[$($name),*]: &Arguments) -> Real {
            function(*arguments, $($parameter.values()),*)
        }

        #[unsafe(no_mangle)]
        #[allow(unused_variables, unreachable_code)]
        extern "C" fn rust_derivative(arguments @ &[$($name),*]: &Arguments) -> Real {
            #[cfg(kind = "gradient")]
            derivative(*arguments, $($parameter.values(), $parameter.shadow(),)* 1.0);
            #[cfg(kind = "value")]
            return derivative(*arguments, $($parameter.values(), $parameter.shadow(),)* 1.0);
            #[cfg(kind = "forward")]
            return derivative(*arguments, $($parameter.values(), $parameter.shadow()),*);
            0.0
        }
    };
}
