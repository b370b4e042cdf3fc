//! The methods of raw pointers.

use isokern_ir::Value as IrValue;

use crate::lower::{Flow, Lowering, Place, Ty, Val};
use crate::{Value, func, only_in_kernels};

macro_rules! pointer_methods {
    ($name:ident for *$kind:tt { $($own:tt)* }) => {
        #[func(extend)]
        impl<T> $name<T> for *$kind T {
            #[intrinsic(|lowering, arguments| {
                pointer(lowering, &arguments[0]).map(|to| lowering.address(Val::pointer(to)))
            })]
            fn addr(self) -> usize {}

            #[inline(always)]
            fn is_null(self) -> bool {
                self.addr() == 0
            }

            #[intrinsic(same)]
            fn cast<U>(self) -> *$kind U {}

            #[intrinsic(|lowering, arguments| {
                let start = pointer(lowering, &arguments[0])?;
                let bytes = lowering.read(&arguments[1])?.parts[0];
                Ok(Val::pointer(lowering.builder().offset(start, bytes)))
            })]
            fn wrapping_byte_offset(self, count: isize) -> Self {}

            #[inline(always)]
            fn wrapping_offset(self, count: isize) -> Self {
                self.wrapping_byte_offset(count * size_of::<T>() as isize)
            }

            #[inline(always)]
            fn wrapping_add(self, count: usize) -> Self {
                self.wrapping_offset(count as isize)
            }

            #[inline(always)]
            fn wrapping_sub(self, count: usize) -> Self {
                self.wrapping_offset(-(count as isize))
            }

            #[inline(always)]
            unsafe fn offset(self, count: isize) -> Self {
                self.wrapping_offset(count)
            }

            #[inline(always)]
            unsafe fn add(self, count: usize) -> Self {
                self.wrapping_add(count)
            }

            #[inline(always)]
            unsafe fn sub(self, count: usize) -> Self {
                self.wrapping_sub(count)
            }

            #[inline(always)]
            unsafe fn byte_offset(self, count: isize) -> Self {
                self.wrapping_byte_offset(count)
            }

            #[inline(always)]
            unsafe fn byte_add(self, count: usize) -> Self {
                self.wrapping_byte_offset(count as isize)
            }

            #[inline(always)]
            unsafe fn byte_sub(self, count: usize) -> Self {
                self.wrapping_byte_offset(-(count as isize))
            }

            #[inline(always)]
            unsafe fn offset_from(self, origin: *const T) -> isize {
                (self.addr() - origin.addr()) as isize / size_of::<T>() as isize
            }

            #[intrinsic(|lowering, arguments| {
                let place = pointee::<T>(lowering, &arguments[0])?;
                lowering.read(&place)
            })]
            unsafe fn read(self) -> T where T: Value {}

            #[intrinsic(|lowering, arguments| {
                let place = pointee::<T>(lowering, &arguments[0])?;
                lowering.volatile(&T::__ty(), |lowering| lowering.read(&place))
            })]
            unsafe fn read_volatile(self) -> T where T: Value {}

            #[inline(always)]
            unsafe fn as_ref<'a>(self) -> Option<&'a T> where T: Value + 'a {
                // SAFETY: the caller's promise is passed on.
                if self.is_null() { None } else { Some(unsafe { &*self }) }
            }

            $($own)*
        }
    };
}

pointer_methods!(ConstPointerMethods for *const {
    #[intrinsic(|lowering, arguments| {
        lowering.ignore_const();
        same(lowering, arguments)
    })]
    fn cast_mut(self) -> *mut T {}
});

pointer_methods!(MutPointerMethods for *mut {
    #[intrinsic(same)]
    fn cast_const(self) -> *const T {}

    #[intrinsic(|lowering, arguments| {
        let (place, value) = (pointee::<T>(lowering, &arguments[0])?, lowering.read(&arguments[1])?);
        lowering.write(&place, value).map(|()| Val::unit())
    })]
    unsafe fn write(self, value: T) where T: Value {}

    #[intrinsic(|lowering, arguments| {
        let (place, value) = (pointee::<T>(lowering, &arguments[0])?, lowering.read(&arguments[1])?);
        lowering.volatile(&T::__ty(), |lowering| lowering.write(&place, value)).map(|()| Val::unit())
    })]
    unsafe fn write_volatile(self, value: T) where T: Value {}

    #[inline(always)]
    unsafe fn as_mut<'a>(self) -> Option<&'a mut T> where T: Value + 'a {
        // SAFETY: the caller's promise is passed on.
        if self.is_null() { None } else { Some(unsafe { &mut *self }) }
    }
});

/// A slice, mutable or not, of `length` elements from `first` on.
#[func]
#[intrinsic(|lowering, arguments| {
    let first = pointer(lowering, &arguments[0])?;
    lowering.pointee(first, T::__ty(), true)?;
    let length = lowering.read(&arguments[1])?.parts[0];
    Ok(Val::new(Ty::slice(T::__ty(), false), &[first, length]))
})]
pub(super) fn raw_slice<'a, T: Value>(_first: *const T, _length: usize) -> &'a mut [T] {
    only_in_kernels("from_raw_parts")
}

fn pointer(lowering: &mut Lowering, argument: &Place) -> Flow<IrValue> {
    let value = lowering.read(argument)?;
    Ok(lowering.as_pointer(value)?.parts[0])
}

fn same(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    pointer(lowering, &arguments[0]).map(Val::pointer)
}

fn pointee<T: Value>(lowering: &mut Lowering, argument: &Place) -> Flow<Place> {
    let pointer = pointer(lowering, argument)?;
    lowering.pointee(pointer, T::__ty(), false)
}
