//! Writes the function that an attribute asks for, beside the original.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, GenericParam, Ident, Index, ItemFn, Pat, Result, Safety, Signature, TraitItemFn, Type,
    WherePredicate, parse_quote,
};

use crate::activity::{Activity, Mode, Request, result_of, type_of};
use crate::mentions;

/// The original is kept even after an error, so that its callers report none of their own.
pub fn add(mode: Mode, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let derivative = parse(item.clone()).and_then(|function| derivative(mode, arguments, &function));
    let derivative = derivative.unwrap_or_else(Error::into_compile_error);
    quote!(#[allow(dead_code)] #item #derivative)
}

/// A trait's method may have no body.
fn parse(item: TokenStream) -> Result<ItemFn> {
    match syn::parse2::<TraitItemFn>(item.clone()) {
        Ok(TraitItemFn { attrs, sig, default: None, .. }) if sig.receiver().is_some() => {
            Ok(parse_quote!(#(#attrs)* #sig {}))
        }
        _ => syn::parse2(item),
    }
}

/// The pieces of a derivative that its parameters give.
#[derive(Default)]
struct Pieces {
    params: Vec<TokenStream>,
    /// Statements before the request.
    prologue: Vec<TokenStream>,
    /// What the request is given for each active parameter.
    lent: Vec<TokenStream>,
    /// What the original is given for each parameter.
    arguments: Vec<TokenStream>,
    /// The name and the type of each adjoint that is returned.
    adjoints: Vec<(Ident, Type)>,
    is_unsafe: bool,
}

/// A name that the user's code cannot see.
fn private(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

impl Pieces {
    fn add(&mut self, mode: Mode, param: &FnArg, activity: Activity) {
        let ty = &type_of(param);
        let (label, name) = match param {
            FnArg::Receiver(receiver) => ("self".into(), receiver.self_token.to_token_stream()),
            FnArg::Typed(typed) => {
                let label = match &*typed.pat {
                    Pat::Ident(name) => syn::ext::IdentExt::unraw(&name.ident).to_string(),
                    _ => format!("argument{}", self.arguments.len() + 1),
                };
                let name = Ident::new_raw(&label, Span::mixed_site());
                (label, name.into_token_stream())
            }
        };
        self.params.push(quote!(#name: #ty));
        let is_needed = match activity {
            Activity::Const => return self.arguments.push(name),
            Activity::Active { is_needed } | Activity::Shadowed { is_needed } => is_needed,
        };

        let (shadow, opened) = (private(&format!("shadow_of_{label}")), private("opened"));
        let (at, is_forward) = (Index::from(self.lent.len()), mode == Mode::Forward);
        let api = quote_spanned!(ty.span()=> ::llgrad_api::__private);
        let (shadow_type, lent, argument) = match ty {
            Type::Ptr(pointer) => {
                let (pointee, as_declared) = (&pointer.elem, quote!(#ty));
                self.is_unsafe = true;
                (
                    Some(if is_forward { as_declared } else { quote!(*mut #pointee) }),
                    quote!(unsafe { #api::Pointer::new(#name, #shadow) }),
                    quote!(#opened.#at as #ty),
                )
            }
            Type::Reference(reference) => {
                let target = &reference.elem;
                match (reference.mutability, mode) {
                    (Some(_), _) => (
                        Some(quote!(&mut #target)),
                        quote!(#api::Argument::<_, true, #is_needed>::in_place(#label, #name, #shadow, #is_forward)),
                        quote!(#opened.#at.get_mut()),
                    ),
                    (None, Mode::Forward) => (
                        Some(quote!(&#target)),
                        quote!(#api::Argument::with_tangent(#label, #name, #shadow)),
                        quote!(#opened.#at.get()),
                    ),
                    (None, Mode::Reverse) => (
                        Some(quote!(&mut #target)),
                        quote!(#api::Argument::with_adjoint(#label, #name, #shadow)),
                        quote!(#opened.#at.get()),
                    ),
                }
            }
            _ if is_forward => (
                Some(quote!(#ty)),
                quote!(#api::Argument::with_tangent(#label, &#name, &#shadow)),
                quote!(#opened.#at.to_owned()),
            ),
            _ => {
                self.prologue.push(quote!(let mut #shadow = ::llgrad_api::Differentiable::zeroed(&#name);));
                self.adjoints.push((shadow.clone(), ty.clone()));
                let lent = quote!(#api::Argument::with_adjoint(#label, &#name, &mut #shadow));
                (None, lent, quote!(#opened.#at.to_owned()))
            }
        };
        self.params.extend(shadow_type.map(|ty| quote!(#shadow: #ty)));
        self.lent.push(lent);
        self.arguments.push(argument);
    }
}

fn derivative(mode: Mode, arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, .. } = function;
    if let Some(word) = sig.asyncness {
        return Err(Error::new(word.span, "an async function has no derivative"));
    }
    let request = Request::new(mode, arguments, sig)?;
    let mut pieces = Pieces::default();
    sig.inputs.iter().zip(&request.params).for_each(|(param, &activity)| pieces.add(mode, param, activity));
    let Pieces { mut params, mut prologue, lent, arguments, adjoints, is_unsafe } = pieces;

    let result_type = result_of(sig).cloned().unwrap_or(parse_quote!(()));
    let [result, tangent, seed, opened] = ["result", "tangent", "seed", "opened"].map(private);
    let (mut call, api) = (call(function, &arguments), quote!(::llgrad_api::__private));
    // A constant result may be of any type, so it leaves by a way of its own.
    let is_float = ["f32", "f64"].contains(&result_type.to_token_stream().to_string().as_str());
    let (mut carried_type, mut epilogue) = (result_type.clone(), None);
    if request.result == Activity::Const && result_of(sig).is_some() && !is_float {
        let [place, outlet] = ["place", "outlet"].map(private);
        prologue.push(quote!(let mut #place = ::core::option::Option::None; let #outlet = &mut #place;));
        call = quote!(::core::mem::forget(#outlet.replace(#call)));
        (carried_type, epilogue) = (parse_quote!(()), Some(quote!(let #result = #place.unwrap();)));
    }
    let is_returned = result_of(sig).is_some()
        && !matches!(
            request.result,
            Activity::Active { is_needed: false } | Activity::Shadowed { is_needed: false }
        );
    let mut returned = Vec::from_iter(is_returned.then(|| (result.clone(), result_type.clone())));
    let request_statement = match mode {
        Mode::Forward => {
            returned
                .extend((request.result != Activity::Const).then(|| (tangent.clone(), result_type.clone())));
            if request.result != Activity::Const && !is_returned {
                quote!(let #tangent = #api::tangent((#(#lent,)*), move |#opened| #call);)
            } else {
                quote!(let (#result, #tangent) = #api::forward((#(#lent,)*), move |#opened| #call);)
            }
        }
        Mode::Reverse => {
            let objective = if request.result == Activity::Const {
                quote!(0.0)
            } else {
                params.push(quote!(#seed: #result_type));
                quote!(#api::dot(&#result, &#seed))
            };
            let kept = if is_returned { quote!(#result) } else { quote!(()) };
            quote! {
                let #result = #api::reverse((#(#lent,)*), move |#opened| {
                    let #result: #carried_type = #call;
                    (#objective, #kept)
                });
            }
        }
    };
    let (names, types): (Vec<_>, Vec<_>) = returned.into_iter().chain(adjoints).unzip();

    let (name, mut generics) = (&request.name, sig.generics.clone());
    let active = sig.inputs.iter().zip(&request.params).filter(|(_, activity)| **activity != Activity::Const);
    let active = active.map(|(param, _)| type_of(param)).filter(|ty| !matches!(ty, Type::Ptr(_)));
    generics
        .make_where_clause()
        .predicates
        .extend(bounds(sig, &Vec::from_iter(active.chain([carried_type]))));
    let where_clause = &generics.where_clause;
    let conditions =
        attrs.iter().filter(|attr| attr.path().is_ident("cfg") || attr.path().is_ident("target_feature"));
    let unsafety = (is_unsafe || matches!(sig.safety, Safety::Unsafe(_))).then(|| quote!(unsafe));
    let doc = format!("A derivative of `{}`.", sig.ident);
    Ok(quote! {
        #[doc = #doc]
        #(#conditions)*
        #[allow(unused, clippy::all, clippy::pedantic, unsafe_op_in_unsafe_fn)]
        #vis #unsafety fn #name #generics(#(#params),*) -> (#(#types),*) #where_clause {
            #(#prologue)*
            #request_statement
            #epilogue
            (#(#names),*)
        }
    })
}

/// Asks that the generic types among the active ones can have derivatives.
fn bounds(function: &Signature, active: &[Type]) -> Vec<WherePredicate> {
    let generics = function.generics.type_params().map(|param| param.ident.clone());
    // Those of an `impl` are out of sight here, so `Self` stands for them.
    let names = generics.chain([Ident::new("Self", function.ident.span())]);
    let names = names.filter(|name| active.iter().any(|ty| mentions(ty, &name.to_string())));
    names.map(|name| parse_quote!(#name: ::llgrad_api::Differentiable)).collect()
}

/// Runs the original. Without `self`, nothing shows whether its name is `f` or `Self::f`, so its body is
/// repeated instead, unless that would give it second copies of static variables.
fn call(ItemFn { sig, block, .. }: &ItemFn, arguments: &[TokenStream]) -> TokenStream {
    let generics = sig.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    let (name, output) = (&sig.ident, &sig.output);
    if sig.receiver().is_some() || mentions(sig, "Self") {
        return quote!(Self::#name::<#(#generics),*>(#(#arguments),*));
    }
    if declares_static(block.to_token_stream()) {
        return quote!(#name::<#(#generics),*>(#(#arguments),*));
    }
    let patterns = sig.inputs.iter().map(|param| match param {
        FnArg::Typed(typed) => &typed.pat,
        FnArg::Receiver(_) => unreachable!("methods are called by name"),
    });
    let values: Vec<_> =
        (0..arguments.len()).map(|at| format_ident!("value{at}", span = Span::mixed_site())).collect();
    quote!({
        #(let #values = #arguments;)*
        (move || #output { #(let #patterns = { #values };)* #block })()
    })
}

/// The lifetime `'static` does not count.
fn declares_static(code: TokenStream) -> bool {
    let mut follows_quote = false;
    code.into_iter().any(|token| {
        let is_quote = matches!(&token, proc_macro2::TokenTree::Punct(mark) if mark.as_char() == '\'');
        let is_lifetime = std::mem::replace(&mut follows_quote, is_quote);
        match token {
            proc_macro2::TokenTree::Ident(word) => word == "static" && !is_lifetime,
            proc_macro2::TokenTree::Group(group) => declares_static(group.stream()),
            _ => false,
        }
    })
}
