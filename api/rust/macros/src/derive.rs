//! Implements `Differentiable` field by field. A struct is treated as an enum of one variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Fields, Ident, Result, parse_quote};

use crate::mentions;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Active,
    Constant,
    /// Its numbers are reached through `iter` and `iter_mut`.
    Iterated,
}

fn kind(field: &Field) -> Result<Kind> {
    let Some(attribute) = field.attrs.iter().find(|attribute| attribute.path().is_ident("llgrad")) else {
        return Ok(Kind::Active);
    };
    match attribute.parse_args::<Ident>() {
        Ok(word) if word == "constant" => Ok(Kind::Constant),
        Ok(word) if word == "iter" => Ok(Kind::Iterated),
        _ => Err(Error::new_spanned(attribute, "expected `#[llgrad(constant)]` or `#[llgrad(iter)]`")),
    }
}

/// What each of the three methods does with a field, which is `own`. The other value has it as `other`.
fn methods(field: &Field, kind: Kind, own: &Ident, other: &Ident) -> [TokenStream; 3] {
    let api = quote_spanned!(field.ty.span()=> ::llgrad_api::Differentiable);
    let own = Ident::new(&own.to_string(), own.span().located_at(field.ty.span()));
    match kind {
        Kind::Active => [
            quote!(#api::map_floats(#own, replace)),
            quote!(#api::for_each_float(#own, visit);),
            quote!(#api::has_shape_of(#own, #other)),
        ],
        Kind::Constant => [quote!(::core::clone::Clone::clone(#own)), quote!(), quote!(true)],
        Kind::Iterated => [
            quote!({
                let mut copy = ::core::clone::Clone::clone(#own);
                copy.iter_mut().for_each(|item| *item = #api::map_floats(&*item, replace));
                copy
            }),
            quote!(#own.iter().for_each(|item| #api::for_each_float(item, visit));),
            quote! {
                #own.iter().count() == #other.iter().count()
                    && #own.iter().zip(#other.iter()).all(|(a, b)| #api::has_shape_of(a, b))
            },
        ],
    }
}

/// The arm of each method for one variant.
fn arms(path: &TokenStream, fields: &Fields) -> Result<[TokenStream; 3]> {
    let names = |stem| Vec::from_iter((0..fields.len()).map(|at| format_ident!("{stem}{at}")));
    let (members, own, other) = (Vec::from_iter(fields.members()), names("own"), names("other"));
    let each =
        fields.iter().enumerate().map(|(at, field)| Ok(methods(field, kind(field)?, &own[at], &other[at])));
    let each = each.collect::<Result<Vec<_>>>()?;
    let [maps, visits, tests] = [0, 1, 2].map(|method| each.iter().map(move |field| &field[method]));
    let pattern = quote!(#path { #(#members: #own),* });
    Ok([
        quote!(#pattern => #path { #(#members: #maps),* },),
        quote!(#pattern => { #(#visits)* }),
        quote!((#pattern, #path { #(#members: #other),* }) => true #(&& #tests)*,),
    ])
}

pub fn differentiable(DeriveInput { ident, mut generics, data, .. }: DeriveInput) -> Result<TokenStream> {
    let variants: Vec<_> = match &data {
        Data::Struct(record) => vec![(quote!(Self), &record.fields)],
        Data::Enum(choice) => choice
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields))
            .collect(),
        Data::Union(_) => return Err(Error::new(ident.span(), "a union cannot have a derivative")),
    };
    let all = variants.iter().map(|(path, fields)| arms(path, fields)).collect::<Result<Vec<_>>>()?;
    let [maps, visits, tests] = [0, 1, 2].map(|method| all.iter().map(move |arms| &arms[method]));

    let params = Vec::from_iter(generics.type_params().map(|param| param.ident.clone()));
    for field in variants.iter().flat_map(|(_, fields)| *fields) {
        let (ty, kind) = (&field.ty, kind(field)?);
        for param in params.iter().filter(|param| mentions(ty, &param.to_string())) {
            let bounds = &mut generics.make_where_clause().predicates;
            if kind != Kind::Active {
                bounds.push(parse_quote!(#ty: ::core::clone::Clone));
            }
            if kind != Kind::Constant && !mentions(ty, "PhantomData") {
                bounds.push(parse_quote!(#param: ::llgrad_api::Differentiable));
            }
        }
    }
    let (params, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unreachable_patterns)]
        impl #params ::llgrad_api::Differentiable for #ident #arguments #bounds {
            fn map_floats(&self, replace: &mut impl ::core::ops::FnMut(f64) -> f64) -> Self {
                match self { #(#maps)* }
            }
            fn for_each_float(&self, visit: &mut impl ::core::ops::FnMut(f64)) {
                match self { #(#visits)* }
            }
            fn has_shape_of(&self, other: &Self) -> bool {
                match (self, other) { #(#tests)* _ => false }
            }
        }
    })
}
