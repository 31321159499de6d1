"""The screens of single sign-on and second factors."""
