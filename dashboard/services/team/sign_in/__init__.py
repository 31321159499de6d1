"""Single sign-on and second factors. Authlib, fido2 and PyOTP speak the protocols."""
