// For whoever comes without the cookie: keeps the view that they asked for, and opens it once they have one.
// A link on another site also ends here, since a browser holds the cookie back for it.
async function waitForSignIn() {
  const response = await fetch("/api/version").catch(() => null);
  if (response?.ok) {
    // The query makes this a new visit, and one that this site began. page.js takes it out again.
    location.replace(`/?at=${Date.now()}${location.hash}`);
    return;
  }
  if (location.hash) {
    localStorage.setItem("wanted", JSON.stringify({ hash: location.hash, time: Date.now() }));
  }
  setTimeout(waitForSignIn, 1000);
}

waitForSignIn();
