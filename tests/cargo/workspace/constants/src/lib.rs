use proc_macro::TokenStream;

/// ```
/// assert_eq!(constants::nine!(), 9.0);
/// ```
#[proc_macro]
pub fn nine(_: TokenStream) -> TokenStream {
    format!("{:?}_f64", physics::potential(3.0, 2.0)).parse().unwrap()
}
