startWording();
