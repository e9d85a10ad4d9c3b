//! The macros of `llgrad-api`, which is the crate to use.

mod activity;
mod derivative;
mod derive;

use proc_macro::TokenStream;

use activity::Mode;

/// Adds the reverse-mode derivative of a function, with the signature that `std::autodiff` gives it.
///
/// After its name comes an activity for each parameter, and one for the result if there is one.
///
/// | Activity | For a parameter | For the result |
/// |---|---|---|
/// | `Const` | No derivative | It is returned |
/// | `Active` | Passed by value; its adjoint is returned, after the result | It is returned, and its seed is the last parameter |
/// | `ActiveOnly` | As `Active` | As `Active`, but it is not returned |
/// | `Duplicated` | A reference; a `&mut` shadow follows it, to which the gradient is added | |
/// | `DuplicatedOnly` | As `Duplicated`, but what the function writes there is not needed | |
///
/// ```ignore
/// #[autodiff_reverse(df, Duplicated, Active)]
/// fn f(x: &[f64]) -> f64 { x[0] * x[1] }
///
/// let mut dx = [0.0; 2];
/// assert_eq!((df(&[2.0, 3.0], &mut dx, 1.0), dx), (6.0, [3.0, 2.0]));
/// ```
#[proc_macro_attribute]
pub fn autodiff_reverse(arguments: TokenStream, function: TokenStream) -> TokenStream {
    derivative::add(Mode::Reverse, arguments.into(), function.into()).into()
}

/// Adds the forward-mode derivative of a function, with the signature that `std::autodiff` gives it.
///
/// After its name comes an activity for each parameter, and one for the result if there is one.
///
/// | Activity | For a parameter | For the result |
/// |---|---|---|
/// | `Const` | No derivative | It is returned |
/// | `Dual` | A tangent of the same type follows it | It is returned with its tangent |
/// | `DualOnly` | As `Dual`, but what the function writes there is not needed | Only its tangent is returned |
///
/// ```ignore
/// #[autodiff_forward(df, Dual, Dual)]
/// fn f(x: f64) -> f64 { x * x }
///
/// assert_eq!(df(3.0, 1.0), (9.0, 6.0));
/// ```
#[proc_macro_attribute]
pub fn autodiff_forward(arguments: TokenStream, function: TokenStream) -> TokenStream {
    derivative::add(Mode::Forward, arguments.into(), function.into()).into()
}

/// Implements `Differentiable` for a struct or an enum.
#[proc_macro_derive(Differentiable, attributes(llgrad))]
pub fn differentiable(item: TokenStream) -> TokenStream {
    derive::differentiable(syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Whether some code holds a word.
fn mentions(code: impl quote::ToTokens, word: &str) -> bool {
    code.into_token_stream().into_iter().any(|token| match token {
        proc_macro2::TokenTree::Ident(ident) => ident == word,
        proc_macro2::TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
    })
}
